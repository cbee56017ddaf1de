package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/satay-go/satay/bench/wire"
)

const zodProject = `workflows:
  whole: whole.js
  trimmed: trimmed.js
`

// The first import brings all of zod into the bundle. The second lets the bundler leave out what is not used.
const (
	wholeZod   = `import { z } from "zod";`
	trimmedZod = `import * as z from "zod";`
)

const zodSource = `
const Input = z.object({ n: z.number().int().min(0), pad: z.string().optional() });

export default async function (input, { tasks }) {
  const first = await tasks.increment(Input.parse(input));
  const second = await tasks.increment(first);
  return tasks.increment(second);
}
`

// bundled is W3 with a zod bundle, beside plain W3 on the same service.
//
// The workflow checks its input against a schema that its top-level code makes, and then makes W3's calls. An input
// that the schema refuses must fail its run. 64 clients load the service with plain W3, and then with each form of the
// import. CPU is the service's user and system time in /proc, over the runs completed.
var bundled = scenario{
	name:     "zod",
	systems:  []system{sataySQLite},
	optional: []system{satayPostgres},
	measure:  measureBundled,
	rows: []row{
		{title: "plain W3: runs/s", figure: "rate/w3", format: "%.0f"},
		{title: "plain W3: the service's CPU, a run", figure: "cpu/w3", format: "%.2f ms"},
		{title: "plain W3: PSS after load", figure: "pss/w3", format: "%.0f MiB"},
		{title: "with a trimmed zod bundle: of plain W3", figure: "share/trimmed", format: "%.2f", target: atLeast(0.7)},
		{title: "with a trimmed zod bundle: CPU, a run", figure: "cpu/trimmed", format: "%.2f ms"},
		{title: "with a trimmed zod bundle: PSS", figure: "pss/trimmed", format: "%.0f MiB"},
		{title: "with all of zod: of plain W3", figure: "share/whole", format: "%.2f", target: atLeast(0.7)},
		{title: "with all of zod: CPU, a run", figure: "cpu/whole", format: "%.2f ms"},
		{title: "with all of zod: PSS", figure: "pss/whole", format: "%.0f MiB"},
	},
}

func measureBundled(ctx context.Context, r *rig, svc *service) (figures, error) {
	if err := deployZod(ctx, r, svc); err != nil {
		return nil, err
	}
	measured := figures{}
	for _, workflow := range []string{"w3", "trimmed", "whole"} {
		run := func(ctx context.Context, n int) error { return svc.expect(ctx, workflow, wire.Value{N: n}, w3Calls) }
		if _, err := closedLoop(ctx, 64, r.warmUp, run); err != nil {
			return nil, err
		}
		before := cpuTime(svc.cmd.Process.Pid)
		l, err := r.countW3Calls(ctx, func() (load, error) { return closedLoop(ctx, 64, r.duration, run) })
		if err != nil {
			return nil, err
		}
		measured["rate/"+workflow] = l.perSecond()
		measured["share/"+workflow] = l.perSecond() / measured["rate/w3"]
		measured["cpu/"+workflow] = milliseconds(cpuTime(svc.cmd.Process.Pid)-before) / float64(len(l.latencies))
		if measured["pss/"+workflow], err = svc.pssMiB(); err != nil {
			return nil, err
		}
		if workflow != "w3" && run(ctx, -1) == nil {
			return nil, fmt.Errorf("the workflow %s accepted an input that its schema refuses", workflow)
		}
	}
	return measured, nil
}

// deployZod has "satay deploy" make the bundle, so that it is the one that a user would get.
func deployZod(ctx context.Context, r *rig, svc *service) error {
	packages, err := filepath.Abs(r.packages)
	if err != nil {
		return err
	}
	project := filepath.Join(svc.dir, "project")
	err = errors.Join(
		os.Mkdir(project, 0o700),
		os.Symlink(packages, filepath.Join(project, "node_modules")),
		os.WriteFile(filepath.Join(project, "satay.yaml"), []byte(zodProject), 0o600),
		os.WriteFile(filepath.Join(project, "whole.js"), []byte(wholeZod+zodSource), 0o600),
		os.WriteFile(filepath.Join(project, "trimmed.js"), []byte(trimmedZod+zodSource), 0o600),
	)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, r.cli, "deploy", project, "--data-dir", filepath.Join(svc.dir, ".satay"))
	cmd.Env = []string{}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("deploy a workflow with zod from %s, which \"npm ci\" fills: %w\n%s", packages, err, output)
	}
	return nil
}
