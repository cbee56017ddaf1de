// Command bench measures Satay through its public API, side by side with other systems. It runs on Linux.
//
// This process is the load generator. It starts each system, and runs itself again for the handler and the ceiling.
//
// A new scenario is a scenario_*.go file, listed below. A new system is a system_*.go file, listed in the scenarios
// that it runs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// scenarios are run in this order. Each has a file of its own, as has each system that it lists.
var scenarios = []scenario{
	w3, w3HTTPS, w3Encrypted, bundled, cost, parked, wideMap, sleepLoop, largeValue, waiters, chainInbox, outage, hung,
	retention, commandLine, lanes, fullLane, live, feeds,
}

// onRequest are run only when --scenarios names them or their group: they take long, or need the peers.
var onRequest = []scenario{
	versusW3, versusTail, versusValues, versusFanOut, million, flood, stalled, heavy, largeResults, largeEvents,
	dueTimers, endlessLoops, agent, soak, upgrade,
}

// headline are the scenarios that hold Satay's main targets. The name "targets" chooses them.
var headline = []scenario{versusW3, versusValues, w3, w3HTTPS, w3Encrypted, bundled, flood}

// roles are the helper processes, chosen by the first argument.
var roles = map[string]func(ctx context.Context, args []string) error{
	"handler": serveHandler,
	"ceiling": serveCeiling,
}

type options struct {
	server         string
	released       string
	cli            string
	packages       string
	peers          string
	restate        string
	temporal       string
	temporalWorker string
	dir            string
	rounds         int
	idle           time.Duration
	warmUp         time.Duration
	duration       time.Duration
	soak           time.Duration
	rate           float64
	shrink         int
	chosen         []scenario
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
	if slices.ContainsFunc(opts.chosen, scenario.hasPeer) {
		if err := isolate(); err != nil {
			return err
		}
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
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.server, "server", "../bin/satay-server", "the built cmd/server")
	flags.StringVar(&o.released, "released", "", "the built cmd/server of a release with schema version 1, for upgrade")
	flags.StringVar(&o.cli, "cli", "", "the built cmd/satay; unset, satay beside --server")
	flags.StringVar(&o.packages, "packages", "", "the node_modules that holds zod; unset, that above --server's folder")
	flags.StringVar(&o.peers, "peers", "../bin/bench-peers", "the built bench/peers")
	flags.StringVar(&o.restate, "restate", "peers/node_modules", "the node_modules that holds Restate's server")
	flags.StringVar(&o.temporal, "temporal", "../bin/temporal-1.7.0/bin/temporal", "Temporal's command line")
	flags.StringVar(&o.temporalWorker, "temporal-worker", "../bin/bench-temporal", "the built bench/peers/temporal")
	flags.StringVar(&o.dir, "dir", "../bin", "where the stores go while they are measured; must be on a real disk")
	flags.IntVar(&o.rounds, "rounds", 3, "rounds to take the medians of")
	flags.DurationVar(&o.idle, "idle", 2*time.Second, "rest before idle memory is read")
	flags.DurationVar(&o.warmUp, "warm-up", time.Second, "unmeasured load before each measurement")
	flags.DurationVar(&o.duration, "duration", 4*time.Second, "length of each W3 measurement")
	flags.DurationVar(&o.soak, "soak", 30*time.Minute, "length of the soak")
	flags.Float64Var(&o.rate, "rate", 150, "runs a second where the rate is fixed")
	flags.IntVar(&o.shrink, "shrink", 1, "divide the numbers of runs, items and sleeps by this")
	flags.Func("scenarios", "run only these, with commas: "+scenarioNames(), func(names string) (err error) {
		o.chosen, err = choose(names)
		return err
	})
	systems := flags.String("systems", "", "measure only these, with commas: "+systemKeys())
	smoke := flags.Bool("smoke", false, "one very short round, which shows only that everything works")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if o.chosen == nil {
		o.chosen = scenarios
		if *smoke {
			o.chosen = slices.DeleteFunc(slices.Concat(scenarios, onRequest), func(s scenario) bool {
				return s.hasPeer() || s.name == upgrade.name
			})
		}
	}
	if o.cli == "" {
		o.cli = filepath.Dir(o.server) + "/satay" // Join would drop a "./", and the program be looked for on PATH.
	}
	if o.packages == "" {
		o.packages = filepath.Join(filepath.Dir(o.server), "..", "node_modules")
	}
	if *smoke {
		o.rounds, o.idle, o.warmUp, o.duration, o.shrink = 1, 0, 0, 300*time.Millisecond, 100
		o.soak, o.rate = time.Duration(len(soakTurns())+1)*time.Second/50, 50 // Each kind of run gets its turn.
	}
	if flags.NArg() > 0 || o.rounds < 1 || o.duration <= 0 || o.soak <= 0 || o.rate <= 0 || o.shrink < 1 {
		return o, errors.New("give only flags, with every count, rate and length above zero; --help lists them")
	}
	var err error
	if *systems != "" {
		o.chosen, err = narrow(o.chosen, *systems)
	}
	return o, err
}
