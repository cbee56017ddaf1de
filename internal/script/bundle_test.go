package script

import (
	"fmt"
	"os"
	"testing"

	esbuild "github.com/evanw/esbuild/pkg/api"
	"github.com/stretchr/testify/require"
)

const zodThreeCalls = `
const Input = z.object({ n: z.number().int().min(0), pad: z.string().optional() });
export default async function (input, { tasks }) {
  return tasks.third(await tasks.second(await tasks.first(Input.parse(input))));
}`

// bundle adds the packages that a source imports, much as "satay deploy" does.
func bundle(t testing.TB, source string) string {
	t.Helper()
	if _, err := os.Stat("../../node_modules"); err != nil && os.Getenv("CI") == "" {
		t.Skip(`run "npm ci" first`)
	}
	built := esbuild.Build(esbuild.BuildOptions{
		Stdin: &esbuild.StdinOptions{Contents: source, ResolveDir: "."}, Bundle: true, Format: esbuild.FormatESModule,
		Target: esbuild.ES2023, Charset: esbuild.CharsetUTF8, KeepNames: true, MinifyWhitespace: true,
		MinifyIdentifiers: true,
	})
	require.Empty(t, built.Errors)
	return string(built.OutputFiles[0].Contents)
}

func TestABundleRunsAlikeFromAnImage(t *testing.T) {
	t.Parallel()
	heavy(t)
	s := newSandbox(t, testLimits)
	p, err := s.Parse(bundle(t, `import { z } from "zod";
		const Order = z.object({ mail: z.email(), cents: z.coerce.number().int().min(0) }).meta({ title: "An order" });`+
		workflow(`return [await tasks.a(Order.parse(input)), z.toJSONSchema(Order).title]`)))
	require.NoError(t, err)
	for version := 1; version <= EngineVersion; version++ {
		m, env := p.module(version), Env{EngineVersion: version}
		img := s.buildCodeImage(m, version)
		require.NotNil(t, img)

		const good, bad = `{"mail":"a@example.com","cents":"42"}`, `{"mail":"a@","cents":1}`
		accepted, refused := transcribe(s, m, img, good, env), transcribe(s, m, img, bad, env)

		require.Equal(t, `[{"mail":"a@example.com","cents":42},"An order"]`, result(t, accepted.end()))
		require.Contains(t, failure(t, refused.end()).Message, "Invalid email address")
		require.Equal(t, transcribe(s, m, nil, good, env), accepted)
		require.Equal(t, transcribe(s, m, nil, bad, env), refused)
		for input, want := range map[string]transcript{good: accepted, bad: refused} {
			want.CommandContexts = nil
			require.Equal(t, want, transcribeWith(s, m, img, input, env, func(*Script) {}), "in a shared heap")
		}
	}
}

// BenchmarkCodeImage measures whole runs of three calls, 32 at once, with an image of their code and without.
func BenchmarkCodeImage(b *testing.B) {
	for _, c := range [][2]string{
		{"plain", threeCalls},
		{"trimmed zod", bundle(b, `import * as z from "zod";`+zodThreeCalls)},
		{"whole zod", bundle(b, `import { z } from "zod";`+zodThreeCalls)},
	} {
		s := newSandbox(b, testLimits)
		m := parseModule(b, s, c[1], EngineVersion)
		b.Run(c[0]+"/build", func(b *testing.B) {
			var img *codeImage
			for b.Loop() {
				img = s.buildCodeImage(m, EngineVersion)
			}
			b.ReportMetric(float64(img.Size())/1024, "KiB/image")
		})
		for _, img := range []*codeImage{nil, s.buildCodeImage(m, EngineVersion)} {
			b.Run(fmt.Sprint(c[0], "/image=", img != nil), func(b *testing.B) {
				scripts, value, size, before := make([]*Script, 32), []byte(`{"n":1}`), 0, processorTime()
				for left := b.N; left > 0; left -= len(scripts) {
					batch := scripts[:min(left, len(scripts))]
					for i := range batch {
						batch[i], _ = s.start(m, img, value, testEnv)
					}
					size = batch[0].Size()
					finishThreeCalls(b, batch, value)
				}
				b.ReportMetric(float64(processorTime()-before)/float64(b.N), "cpu-ns/op")
				b.ReportMetric(float64(size)/1024, "KiB/script")
			})
		}
	}
}
