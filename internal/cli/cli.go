// Package cli is the satay command line. Each command is a type with a Run method, in a file of its own.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/satay-go/satay/internal/server"
)

// The exit codes, besides 0.
const (
	exitFailed       = 1
	exitUsage        = 2
	exitRunFailed    = 3
	exitRunCancelled = 4
	exitRunNotEnded  = 5
	exitDamaged      = 6
)

// description opens "satay --help". The help keeps the lines of a paragraph that is indented.
const description = `Satay, a durable-workflow service.

Answers go to stdout, and errors and progress to stderr. A command that loses the service tries again for a minute, but
repeats a start, fork or event only if it has a key or a run id. The exit codes are:

  0  The command worked, and any run that it waited for completed.
  1  The command failed.
  2  The command line is wrong, and nothing was sent.
  3  The run failed.
  4  The run was cancelled.
  5  The wait ended before the run did.
  6  The store is damaged.`

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	error
	code int
}

type commands struct {
	Init   initProject `cmd:"" help:"Write a small working project."`
	Dev    dev         `cmd:"" help:"Run the service, and deploy a project to it on every save."`
	Deploy deploy      `cmd:"" help:"Put a project's tasks, workflows, crons and hooks on a service."`
	Test   test        `cmd:"" help:"Run a project's *.test.yaml files, with stubs and skipped time."`
	Serve  serve       `cmd:"" help:"Run the service."`
	Studio studio      `cmd:"" help:"Print the link that opens Studio, signed in."`
	DB     struct {
		Backup    dbBackup    `cmd:"" help:"Take a consistent copy of a SQLite store, which may be in use."`
		Restore   dbRestore   `cmd:"" help:"Check a backup, and make it the store of a stopped service."`
		Check     dbCheck     `cmd:"" help:"Read all of a store, which may be in use, and name what is damaged."`
		Reencrypt dbReencrypt `cmd:"" help:"Bring all of a store, which may be in use, under the first key."`
		Copy      dbCopy      `cmd:"" help:"Copy a stopped SQLite store into an empty PostgreSQL database."`
	} `cmd:"" name:"db" help:"Look after the store."`

	Runs   runsCommands `cmd:"" help:"Start, follow and recover runs."`
	Events struct {
		Send eventsSend `cmd:"" help:"Send an event to a run, or to whichever run waits for it."`
		List eventsList `cmd:"" help:"List the events that no wait has consumed."`
		Drop eventsDrop `cmd:"" help:"Drop an unread event."`
	} `cmd:"" help:"Send, list and drop the events that workflows wait for."`
	Hooks struct {
		Send hooksSend `cmd:"" help:"Sign a sample as a hook's provider would, and deliver it."`
	} `cmd:"" help:"Try out hooks."`
	Stats  stats  `cmd:"" help:"Sum up the runs of a window of time: outcomes, durations, failures and backlogs."`
	Queues queues `cmd:"" help:"Show the calls and runs that limits hold back."`

	Version    version    `cmd:"" help:"Print the version."`
	Completion completion `cmd:"" help:"Print the script that makes a shell complete satay's commands."`
}

// console is where a command writes. Its Run method may ask for it, and for a context that a stop signal ends.
type console struct{ stdout, stderr io.Writer }

// Main runs a command line, and returns the process's exit code.
func Main(args []string, stdout, stderr io.Writer) int {
	parser := kong.Must(&commands{}, append(server.ParserOptions(), kong.Name("satay"), kong.Writers(stdout, stderr),
		kong.Description(description), kong.PostBuild(dropRequestVariables),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}))...)
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	command := parse(parser, args)
	if command == nil {
		return exitUsage
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(console{stdout, stderr}); err != nil {
		parser.Errorf("%s", escapeLines(explain(err)))
		if exit, ok := errors.AsType[*exitError](err); ok {
			return exit.code
		}
		return exitFailed
	}
	return 0
}

// dropRequestVariables leaves the commands that ask a service only the variables of their connection.
// A stray SATAY_FORCE or SATAY_INPUT must not change what a command asks for.
func dropRequestVariables(parser *kong.Kong) error {
	for _, command := range parser.Model.Leaves(false) {
		if !slices.Contains([]string{"runs", "events", "hooks"}, command.Parent.Name) &&
			!slices.Contains([]string{"version", "stats", "queues"}, command.Name) {
			continue
		}
		for _, flag := range command.Flags {
			if !inGroup(flag, "Connection") {
				flag.Envs, flag.Tag.Envs = nil, nil
			}
		}
	}
	return nil
}

// checkPath keeps a database URL, given to the wrong flag, from being shown as a path with its password.
func checkPath(flag, path string) error {
	if strings.Contains(path, "://") {
		return fmt.Errorf("%s takes a path on this machine, not a URL", flag)
	}
	return nil
}
