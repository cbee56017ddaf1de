package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/server"
	"github.com/satay-go/satay/internal/views"
)

type runsCommands struct {
	Start   runsStart   `cmd:"" help:"Start a run."`
	List    runsList    `cmd:"" help:"List runs, newest first."`
	Show    runsShow    `cmd:"" help:"Print a run's timeline, whether or not the service is running."`
	Watch   runsWatch   `cmd:"" help:"Print a run's events as they happen, until it ends."`
	Token   runsToken   `cmd:"" help:"Print a feed token, with which a browser can follow a run and send it events."`
	Result  runsResult  `cmd:"" help:"Wait for a run, and print its result."`
	Cancel  runsCancel  `cmd:"" help:"Cancel runs, or all that match a filter."`
	Pause   runsPause   `cmd:"" help:"Stop runs from starting anything."`
	Resume  runsResume  `cmd:"" help:"Let paused runs go on."`
	Upgrade runsUpgrade `cmd:"" help:"Move live runs to other code."`
	Fork    runsFork    `cmd:"" help:"Run a run that has ended again, from a cut."`
	Retry   runsRetry   `cmd:"" help:"Retry runs, or all that match a filter, from where each stopped."`
	Compare runsCompare `cmd:"" help:"Compare two runs, call by call."`
}

// remote is what every command about runs and events has.
type remote struct {
	format
	connection
}

// connect returns a client that says so on stderr when it has lost the service.
func (r *remote) connect(out console) (*satay.Client, error) {
	client, err := r.client()
	if err != nil {
		return nil, err
	}
	worthIt, told := client.Resending, time.Time{}
	client.Resending = func(failure error) bool {
		again := worthIt(failure)
		if again && time.Since(told) > client.ResendFor {
			told = time.Now()
			fmt.Fprintf(out.stderr, "%sTrying again for up to %s: %s\n",
				clearLine(out.stderr), client.ResendFor, views.Escape(failure.Error()))
		}
		return again
	}
	return client, nil
}

// making is the flags of a command that makes a run.
type making struct {
	Wait    bool             `help:"Wait for the run, and print its result in place of its id."`
	Timeout *server.Duration `placeholder:"TIME" help:"Wait, but for no longer than this. The run goes on."`
	chain
}

// planning is the flag of a command that can tell its plan in place of making a run.
type planning struct {
	DryRun bool `help:"Say where the cut is and which calls would be sent again, and do nothing."`
}

func (p planning) refuseWaiting(m making) error {
	if p.DryRun && m != (making{}) {
		return errors.New("--dry-run makes no run, so it takes no --wait, --timeout or --no-follow")
	}
	return nil
}

// chain is the flag of a command that follows continueAsNew.
type chain struct {
	NoFollow bool `help:"Mean this run alone, and not those that continue it."`
}

// report tells of a run that was just made.
func (m *making) report(ctx context.Context, out console, client *satay.Client, f format, run *satay.Run) error {
	if m.Wait || m.Timeout != nil {
		fmt.Fprintf(out.stderr, "Run %s\n", views.Escape(run.RunID))
		return printResult(ctx, out, client, f, run.RunID, m.Timeout, m.chain)
	}
	printWarnings(out, run)
	if f.JSON {
		return printJSON(out.stdout, run)
	}
	_, err := fmt.Fprintln(out.stdout, views.Escape(run.RunID))
	return err
}

func printWarnings(out console, run *satay.Run) {
	for _, warning := range run.Warnings {
		fmt.Fprintln(out.stderr, views.Escape("Warning "+warning.Code+": "+warning.Message))
	}
}

// outcome is nil for a run that completed, and else the error with which to exit.
func outcome(run *satay.Run) error {
	message := views.Escape((&satay.RunFailedError{Run: run}).Error())
	switch run.Status {
	case satay.RunStatusCompleted:
		return nil
	case satay.RunStatusCancelled:
		return &exitError{errors.New(message), exitRunCancelled}
	case satay.RunStatusFailed:
		if stack := valueOf(valueOf(run.Error).Stack); stack != "" {
			message += "\n" + strings.TrimRight(stack, "\n")
		}
		return &exitError{errors.New(message + errorDetails(run.Error)), exitRunFailed}
	default:
		return &exitError{fmt.Errorf("run %s is still %s", run.RunID, run.Status), exitRunNotEnded}
	}
}

// errorDetails gives a line for the data of an error, and for each of its causes and their data.
func errorDetails(failure *satay.RunError) string {
	if failure == nil {
		return ""
	}
	lines := dataLine(failure.Data)
	for cause := failure.Cause; cause != nil; cause = cause.Cause {
		lines += "\ncaused by " + views.Escape(cause.Type+": "+cause.Message) + dataLine(cause.Data)
	}
	return lines
}

func dataLine(data satay.ErrorData) string {
	if len(data) == 0 {
		return ""
	}
	text, _ := safeJSON(data) // It has just been decoded, so it encodes.
	return "\ndata: " + string(text)
}

// leftAlone is the error of a wait that failed, which says something else if a signal was the cause.
func leftAlone(ctx context.Context, runID string, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return &exitError{fmt.Errorf("stopped waiting for run %s, which was not cancelled", runID), exitRunNotEnded}
}
