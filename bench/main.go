// Command bench measures Satay through its public API, side by side with other systems. It runs on Linux.
//
// This process is the load generator. It starts each system, and runs itself again for the handler and the ceiling.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// scenarios are run in this order. Each has a file of its own, as has each system that it lists.
var scenarios = []scenario{w3, cost, parked, wideMap, sleepLoop, outage}

// roles are the helper processes, chosen by the first argument.
var roles = map[string]func(ctx context.Context, args []string) error{
	"handler": serveHandler,
	"ceiling": serveCeiling,
}

type options struct {
	server   string
	dir      string
	rounds   int
	idle     time.Duration
	warmUp   time.Duration
	duration time.Duration
	shrink   int
	chosen   []scenario
}

// size is how many runs, items or sleeps to use where the full scenario has full.
func (o *options) size(full int) int {
	return max(1, full/o.shrink)
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) > 0 && roles[args[0]] != nil {
		return roles[args[0]](ctx, args[1:])
	}
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	rig, err := newRig(ctx, opts)
	if err != nil {
		return err
	}
	for _, s := range opts.chosen {
		if err = s.run(ctx, rig, out); err != nil {
			break
		}
	}
	return errors.Join(err, rig.close())
}

func parseOptions(args []string) (options, error) {
	o := options{chosen: scenarios}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.server, "server", "../bin/satay-server", "the built cmd/server")
	flags.StringVar(&o.dir, "dir", "../bin", "where the stores go while they are measured; must be on a real disk")
	flags.IntVar(&o.rounds, "rounds", 3, "rounds to take the medians of")
	flags.DurationVar(&o.idle, "idle", 2*time.Second, "rest before idle memory is read")
	flags.DurationVar(&o.warmUp, "warm-up", time.Second, "unmeasured load before each measurement")
	flags.DurationVar(&o.duration, "duration", 5*time.Second, "length of each W3 measurement")
	flags.IntVar(&o.shrink, "shrink", 1, "divide the numbers of runs, items and sleeps by this")
	flags.Func("scenarios", "run only these, with commas: "+scenarioNames(), func(names string) (err error) {
		o.chosen, err = choose(names)
		return err
	})
	smoke := flags.Bool("smoke", false, "one very short round, which shows only that everything works")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if *smoke {
		o.rounds, o.idle, o.warmUp, o.duration, o.shrink = 1, 0, 0, 300*time.Millisecond, 100
	}
	if flags.NArg() > 0 || o.rounds < 1 || o.duration <= 0 || o.shrink < 1 {
		return o, errors.New("give only flags, with --rounds, --duration and --shrink above zero; --help lists them")
	}
	return o, nil
}

func choose(names string) ([]scenario, error) {
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return strings.EqualFold(s.name, name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no scenario %q; choose from %s", name, scenarioNames())
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func scenarioNames() string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}
