package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	satay "github.com/satay-go/satay/clients/go"
	"github.com/satay-go/satay/internal/views"
)

// mostNamed is how many calls, tasks or runs a cell names before it counts them.
const mostNamed = 3

const dryRunNote = "This was a dry run: nothing was done."

// plan is what a retry or a fork does. It has no cut if the run was retried before, or refused before it had a plan.
type plan struct {
	cut                *satay.Cut
	wouldSend, maySend *[]satay.SentCall
}

// where completes the words "the cut is".
func (p plan) where() string {
	switch before := valueOf(p.cut.Before); before {
	case "":
		return fmt.Sprintf("after event %d", p.cut.ForkPointSeq)
	case "cancel", "end":
		return "before the " + before
	default:
		return "before " + before
	}
}

// byTask groups the calls that are of one task and alike in their keys, in the order of each group's first call.
func byTask(calls *[]satay.SentCall) [][]satay.SentCall {
	return groupBy(valueOf(calls), func(call satay.SentCall) [2]string { return [2]string{taskOf(call), keyOf(call)} })
}

func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// taskOf names a call's task, or what stands in for that when it is an event of ctx.sendEvent.
func taskOf(call satay.SentCall) string {
	if call.EventType != nil {
		return "sendEvent(" + *call.EventType + ")"
	}
	return call.TaskName
}

func keyOf(call satay.SentCall) string {
	if call.SameKey {
		return "same"
	}
	return "new"
}

// firstFew names the first items, and counts the rest.
func firstFew[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), mostNamed)] {
		names = append(names, name(item))
	}
	if rest := len(items) - len(names); rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), rest)
	}
	return strings.Join(names, ", ")
}

// describe gives the plan of one run in full, with a line for each task. Calls of runs other than source, which are its
// children, are named with their run.
func (p plan) describe(source string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The cut is %s.\n", views.Escape(p.where()))
	would, may := byTask(p.wouldSend), byTask(p.maySend)
	if len(would)+len(may) == 0 {
		return text.String() + "No call is sent again.\n"
	}
	list := newTable(&text, 0, "SENT AGAIN", "TASK", "CALLS", "KEY", "WHICH")
	add := func(verdict string, groups [][]satay.SentCall) {
		for _, calls := range groups {
			which := firstFew(calls, func(call satay.SentCall) string {
				if call.RunID != source {
					return call.Identity + " in child " + call.RunID
				}
				return call.Identity
			})
			list.row(verdict, taskOf(calls[0]), fmt.Sprint(len(calls)), keyOf(calls[0]), which)
		}
	}
	add("yes", would)
	add("maybe", may)
	_ = list.Flush() // It writes to memory.
	if len(may) > 0 {
		text.WriteString(maybeNote + "\n")
	}
	if slices.ContainsFunc(slices.Concat(would, may), func(calls []satay.SentCall) bool { return !calls[0].SameKey }) {
		text.WriteString("A call with a new key takes effect again, even if its handler drops repeats.\n")
	}
	return text.String()
}

const maybeNote = `"maybe" is only if an earlier call ends differently this time.`

// sentAgain gives the calls of a plan in a few words.
func (p plan) sentAgain() string {
	name := func(calls []satay.SentCall) string {
		if len(calls) == 1 {
			return fmt.Sprintf("%s (%s key)", calls[0].Identity, keyOf(calls[0]))
		}
		return fmt.Sprintf("%d calls of %s (%s keys)", len(calls), taskOf(calls[0]), keyOf(calls[0]))
	}
	text := cmp.Or(firstFew(byTask(p.wouldSend), name), "nothing")
	if may := byTask(p.maySend); len(may) > 0 {
		text += "; maybe " + firstFew(may, name)
	}
	return text
}

// printDryRun prints the answer to the dry run of one retry or fork.
func printDryRun(w io.Writer, f format, source *satay.RunWithPlan) error {
	if f.JSON {
		return printJSON(w, source)
	}
	text := "The run has been retried already, as " + views.Escape(valueOf(source.RetriedAs)) + ".\n"
	if source.Cut != nil {
		text = plan{source.Cut, source.WouldSend, source.MaySend}.describe(source.RunID)
	}
	_, err := fmt.Fprintln(w, text+dryRunNote)
	return err
}

// printPlans prints the plans of a bulk retry, with one line for all the runs that share a plan.
func printPlans(w io.Writer, report *satay.RetryReport) error {
	type line struct {
		cut, sentAgain string
		outcome        satay.RetriedRunOutcome
	}
	lineOf := func(run satay.RetriedRun) line {
		if p := (plan{run.Cut, run.WouldSend, run.MaySend}); p.cut != nil {
			return line{p.where(), p.sentAgain(), run.Outcome}
		}
		return line{sentAgain: "nothing: retried already", outcome: run.Outcome}
	}
	planned := slices.DeleteFunc(slices.Clone(report.Runs), func(run satay.RetriedRun) bool {
		return run.Cut == nil && run.Outcome == satay.RetriedRunOutcomeRefused
	})
	if len(planned) == 0 {
		return nil
	}
	fmt.Fprintln(w)
	list := newTable(w, 0, "CUT", "SENT AGAIN", "FOR")
	for _, runs := range groupBy(planned, lineOf) {
		shared := lineOf(runs[0])
		list.row(shared.cut, shared.sentAgain, whichRuns(runs, report))
	}
	if slices.ContainsFunc(planned, func(run satay.RetriedRun) bool { return len(valueOf(run.MaySend)) > 0 }) {
		fmt.Fprintln(list, maybeNote)
	}
	fmt.Fprintln(list)
	return list.Flush()
}

// whichRuns names runs that have one outcome, unless they are many and no other run has it.
func whichRuns(runs []satay.RetriedRun, report *satay.RetryReport) string {
	all, condition := report.Retried, ""
	if runs[0].Outcome == satay.RetriedRunOutcomeRefused {
		all, condition = report.Refused, "if forced: "
	}
	if len(runs) == all && all > mostNamed {
		return fmt.Sprintf("%sall %d that are %s", condition, all, runs[0].Outcome)
	}
	ids := make([]string, len(runs))
	for i := range runs {
		ids[i] = runs[i].RunID
	}
	return condition + strings.Join(ids, ", ")
}
