package script

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const threeCalls = `export default async function (input, { tasks }) {
  return tasks.third(await tasks.second(await tasks.first(input)));
}`

// BenchmarkThreeCalls measures whole runs, with a number of them suspended at once.
func BenchmarkThreeCalls(b *testing.B) {
	for _, inFlight := range []int{1, 64, 300} {
		b.Run(fmt.Sprint(inFlight, " in flight"), func(b *testing.B) {
			s := newSandbox(b, testLimits)
			p, err := s.Compile(threeCalls)
			require.NoError(b, err)
			scripts, value, size := make([]*Script, inFlight), []byte(`{"n":1}`), 0
			b.ReportAllocs()
			b.ResetTimer()
			before := processorTime()
			for left := b.N; left > 0; left -= inFlight {
				batch := scripts[:min(left, inFlight)]
				for i := range batch {
					batch[i], _ = s.Start(p, value, testEnv)
				}
				size = batch[0].Size()
				finishThreeCalls(b, batch, value)
			}
			b.ReportMetric(float64(processorTime()-before)/float64(b.N), "cpu-ns/op")
			b.ReportMetric(float64(size)/1024, "KiB/script")
		})
	}
}

func finishThreeCalls(b *testing.B, scripts []*Script, value []byte) {
	for id := 1; id <= 3; id++ {
		for _, r := range scripts {
			end := r.Deliver(Outcome{ID: id, Value: value}, testEnv).End
			if id == 3 && string(end.Value) != string(value) {
				b.Fatalf("the run ended with %+v", end.Error)
			}
		}
	}
}

// BenchmarkMap shows that the cost of an item does not grow with their number.
func BenchmarkMap(b *testing.B) {
	for _, items := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(items, " items"), func(b *testing.B) {
			s := newSandbox(b, testLimits)
			source := workflow(`
				return (await map(tasks.a, Array.from({length: input}, (_, i) => i), {key: i => i})).length`)
			for b.Loop() {
				require.Equal(b, fmt.Sprint(items), string(echo(b, s, source, fmt.Sprint(items)).End.Value))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
}

// BenchmarkImage measures what the sandbox adds to the service's start.
func BenchmarkImage(b *testing.B) {
	for b.Loop() {
		buildPrelude(nil)
	}
}

// BenchmarkLargeValue passes 16 MiB of small records in and out. A long integer in it takes a slower path.
func BenchmarkLargeValue(b *testing.B) {
	const record = `{"id":123456,"name":"a record","tags":[true,"x"]},`
	for _, last := range []string{"null", "9007199254740993"} {
		b.Run("ending in "+last, func(b *testing.B) {
			s := newSandbox(b, testLimits)
			value := "[" + strings.Repeat(record, 16<<20/len(record)-1) + last + "]"
			for b.Loop() {
				require.Len(b, result(b, echo(b, s, workflow("return input"), value)), len(value))
			}
		})
	}
}

// BenchmarkBesideBusyRuns measures a run of another workflow while 200 runs of one work without end, in one turn or in
// turns of two million steps each, which is about 100 ms.
func BenchmarkBesideBusyRuns(b *testing.B) {
	source := workflow(`do { for (let i = 0; i < input.steps; i++); await tasks.a() } while (input.again)`)
	for _, busy := range []string{"1e300", "2e6"} {
		for _, steps := range []string{"0", "2e6"} {
			b.Run(steps+" steps beside "+busy, func(b *testing.B) {
				s := newSandbox(b, testLimits)
				hog, other := parseModule(b, s, source, EngineVersion), parseModule(b, s, source, EngineVersion)
				var group sync.WaitGroup
				var stop atomic.Bool
				for range 200 {
					group.Go(func() {
						defer catchFault(new(error)) // Abort may stop a run that is being moved.
						r, turn := s.Start(&Program{hog, hog}, []byte(`{"again":true,"steps":`+busy+"}"), testEnv)
						for id := 1; turn.End == nil && !stop.Load(); id++ {
							turn = r.Deliver(Outcome{ID: id}, testEnv)
						}
						r.Close()
					})
				}
				var slowest time.Duration
				for b.Loop() {
					began := time.Now()
					runtime.Gosched() // A real run waits for a processor too.
					r, _ := s.Start(&Program{other, other}, []byte(`{"steps":`+steps+"}"), testEnv)
					result(b, r.Deliver(Outcome{ID: 1}, testEnv))
					slowest = max(slowest, time.Since(began))
				}
				b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
				stop.Store(true)
				s.Abort()
				group.Wait()
			})
		}
	}
}
