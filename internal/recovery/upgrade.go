package recovery

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/machine"
	"github.com/satay-go/satay/internal/runs"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/internal/store"
)

const (
	// upgradeTries bounds the signals for one upgrade. A second is needed only if another upgrade undoes the first.
	upgradeTries = 3
)

// replayWorkers is for bulk requests that only replay. They never wait for a commit, so more would crowd out live runs.
func replayWorkers() int { return max(1, runtime.GOMAXPROCS(0)/2) }

func meansNewest(codeVersion string) bool {
	return codeVersion == "" || codeVersion == starts.NewestVersion
}

// Upgrade moves a live run to other code, which for "" is the newest, and returns the run as it then stands.
func (s *Service) Upgrade(ctx context.Context, runID, codeVersion string, dryRun bool) (journal.Run, error) {
	run, err := s.Store.Run(ctx, runID)
	if err == nil {
		err = s.Starts.Cluster.Refresh(ctx) // This node may not know the newest version yet.
	}
	if err == nil {
		_, err = s.upgrade(ctx, &run, codeVersion, dryRun)
	}
	if err == nil && !dryRun {
		err = s.Store.ConfirmReads() // It may have been an earlier request, or another node, that moved the run.
	}
	if err != nil {
		return run, err
	}
	return s.Store.Run(ctx, runID)
}

// upgrade reports whether the run had other code.
func (s *Service) upgrade(ctx context.Context, run *journal.Run, codeVersion string, dryRun bool) (bool, error) {
	if run.Status.Terminal() {
		return false, journal.RunEnded(run, "upgraded")
	}
	codeVersion, code, err := s.code(ctx, run, codeVersion)
	if err != nil || codeVersion == run.CodeVersion {
		return false, err
	}
	if !dryRun {
		if err := s.Starts.Driver.Upgrade(run.ID, codeVersion); !errors.Is(err, runs.ErrNotHere) {
			return err == nil, err
		}
	}
	// A signal brings no answer back, so the comparison is made here as well, for the reason of a refusal.
	for range upgradeTries {
		now, compared, err := s.compare(ctx, run.ID, code)
		switch {
		case err != nil:
			return false, err
		case now.Run.CodeVersion == codeVersion:
			return true, nil
		case now.Run.Status.Terminal():
			return false, journal.RunEnded(&now.Run, "upgraded")
		case compared.Verdict != machine.Same || dryRun:
			return compared.Verdict == machine.Same, compared.Refusal()
		}
		posted, err := s.Signals.Post(run.ID, journal.Upgrade{CodeVersion: codeVersion})
		if err != nil {
			return false, err
		}
		if !s.Signals.AwaitDelivery(ctx, run.ID, posted.Item) {
			break
		}
	}
	return false, journal.Refuse(journal.Unavailable, journal.NodeFaultError,
		"the node that has run %s has not made the upgrade, and may yet; send the request again", run.ID)
}

// code finds a version of a run's workflow.
func (s *Service) code(
	ctx context.Context, run *journal.Run, codeVersion string,
) (_ string, code machine.Code, err error) {
	if meansNewest(codeVersion) {
		codeVersion, code, err = s.Starts.Newest(ctx, run.Workflow)
	} else {
		code.Program, err = s.Catalog.Program(ctx, run.Workflow, codeVersion)
	}
	if journal.Refused(err, journal.NotFound) {
		err = journal.Refuse(journal.Invalid, journal.UnknownWorkflowError,
			"workflow %s is deleted or has no such version; give a code_version from GET /v1/workflows/%[1]s/versions, "+
				"or the run's own, %s", run.Workflow, run.CodeVersion)
	}
	return codeVersion, code, err
}

// compare replays a run, as it stands in the store, under other code.
func (s *Service) compare(ctx context.Context, runID string, code machine.Code) (*Source, *machine.Compared, error) {
	for {
		before, err := s.Store.Standing(ctx, runID)
		if err != nil {
			return nil, nil, err
		}
		source, err := s.source(ctx, &before.Run)
		if err != nil {
			return nil, nil, err
		}
		if int64(len(source.Events)) < before.LastSeq {
			continue // The run was deleted, and another has its id.
		}
		source.Events = source.Events[:before.LastSeq]
		c := &machine.Comparison{Own: source.Code, Other: code, Events: source.Events, Behind: behind(before, source.Events)}
		var compared *machine.Compared
		err = machine.Guarded(func() error {
			compared = machine.Compare(s.Machine, c)
			return nil
		})
		return source, compared, err
	}
}

// behind reports whether a run's code has yet to see its last outcome. For one that has ended, that is so if it never
// began, and is taken to be so if it met a limit, since replaying that turn may not finish.
func behind(p *store.Standing, events []journal.Event) bool {
	if !p.Run.Status.Terminal() {
		return p.Behind
	}
	return p.Run.Error != nil && p.Run.Error.Type == journal.LimitExceededError ||
		p.Run.Status == journal.Cancelled && !slices.ContainsFunc(events, journal.Is[journal.Scheduling])
}
