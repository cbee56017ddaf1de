package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/satay-go/satay/internal/catalog"
	"github.com/satay-go/satay/internal/flow"
	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/signals"
	"github.com/satay-go/satay/internal/starts"
	"github.com/satay-go/satay/tests/workflowgen"
)

// desks are workflows with this one source, each under settings that the seed draws.
var (
	desks      = []string{"desk1", "desk2"}
	deskSource = workflowgen.Module(`
		const {job, lane, n} = [input].flat().at(-1), options = lane ? {lane} : {};
		try {
			if (job === "calls") await Promise.allSettled([n, -n].map((i) => tasks.api(i, options)));
			if (job === "hook") await Promise.race([tasks.hook(n, options), sleep(9)]);
			if (job === "sleep" || job === "chain") await sleep(2);
			while (job === "listen" && await waitForAnyEvent(["poke", "hook:door"], {timeout: 2}) !== null);
		} catch (e) {
			await tasks.api(0, {...options, shield: true});
			throw e;
		}
		if (job === "chain") continueAsNew({job: n % 2 ? "listen" : "calls", lane, n});
		return input;`)
)

// tenants has starts, deliveries and children compete for two workflows' lanes, and their calls for two tasks'.
func tenants(s *simulation) {
	s.drawTask("api")
	s.drawTask("hook")
	for _, desk := range desks {
		s.putWorkflow(desk, deskSource, s.drawSettings())
	}
	for range 11 {
		input, options := s.drawJob()
		st := s.planStart(starts.Request{Workflow: pick(s, desks...), Input: []byte(input), Options: options})
		if s.chance(2) {
			st.Message = &signals.Message{Type: "poke", Payload: []byte(strconv.Itoa(len(s.messages)))}
			st.message = &message{Message: journal.Message{Type: "poke"}, unsent: true}
			s.messages = append(s.messages, st.message)
		}
	}
	for range 4 {
		s.planDelivery()
	}
	s.defineWorkflow("boss", workflowgen.Module(`
		const children = input.map(([desk, job, options]) => workflows[desk](job, options));
		await Promise.race([Promise.allSettled(children), sleep(input.length * 3)]);`))
	for range 2 {
		children := ""
		for range 2 + s.random.IntN(2) {
			input, o := s.drawJob()
			options := fmt.Sprintf(`"detach":%t,"priority":%d`, s.chance(4), o.Priority)
			if o.Lane != "" {
				options += `,"lane":"` + o.Lane + `"`
			}
			children += fmt.Sprintf(`,["%s",%s,{%s}]`, pick(s, desks...), input, options)
		}
		s.planStart(starts.Request{Workflow: "boss", Input: []byte("[" + children[1:] + "]")})
	}
}

func (s *simulation) drawJob() (input string, o starts.Options) {
	o = starts.Options{
		Lane: pick(s, "a", "a", "a", "b", ""), Priority: pick(s, 3, 3, 3, 3, 1, 5), Delay: pick(s, 0.0, 0, 0, 0, 0, 3),
		Deadline: pick(s, 0.0, 0, 0, 0, 0, 0, 4),
	}
	s.names++
	job := pick(s, "calls", "calls", "calls", "hook", "sleep", "chain", "listen", "nothing")
	return fmt.Sprintf(`{"job":"%s","lane":"%s","n":%d}`, job, pick(s, "a", "a", "b", ""), s.names), o
}

func (s *simulation) drawLimits() flow.Limits {
	return flow.Limits{
		Concurrency: pick(s, 0, 0, 0, 1, 2), LaneConcurrency: pick(s, 0, 1, 1, 2),
		Rate: pick(s, 0.0, 0, 0, 0, 2), LaneRate: pick(s, 0.0, 0, 0, 0.5),
	}
}

func (s *simulation) drawSettings() flow.Workflow {
	settings := flow.Workflow{Limits: s.drawLimits(), Deadline: pick(s, 0.0, 0, 0, 12)}
	switch kind := pick(s, "queue", "queue", "queue", "join", "join", "reject", "replace", "debounce", "batch"); kind {
	case "debounce":
		settings.Debounce = &flow.Debounce{Period: 3, MaxWait: pick(s, 0.0, 5)}
	case "batch":
		settings.Batch = &flow.Batch{Size: pick(s, 1, 2, 3), Period: 4}
	default:
		settings.WhenFull = flow.WhenFull(kind)
	}
	return settings
}

func (s *simulation) limitTask(t *catalog.Task) {
	l := s.drawLimits()
	t.Concurrency, t.LaneConcurrency, t.Rate, t.LaneRate = l.Concurrency, l.LaneConcurrency, l.Rate, l.LaneRate
	if t.Retries, t.RetryFor = 2, pick(s, 0.0, 0, 3); s.chance(2) {
		t.Breaker = &flow.Breaker{Failures: pick(s, 1, 2), Cooldown: 2, MaxHold: pick(s, 5.0, 60)}
	}
}

func (s *simulation) drawTask(name string) {
	s.defineTask(name, func(t *catalog.Task) {
		if s.limitTask(t); name == "hook" {
			t.Mode, t.Timeout = catalog.ModeCallback, 6
		}
	})
	s.closeBreakers(journal.CallLane(name, ""))
}

// The rest are client actions, which do nothing in a seed that has no tenants.

func (n *node) changeSettings() {
	if n.tasks["api"] == nil || !n.inject(settingsChanged, 1) {
		return
	}
	if n.editor = n; n.chance(2) {
		n.putWorkflow(pick(n.simulation, desks...), deskSource, n.drawSettings())
	} else {
		n.drawTask(pick(n.simulation, "api", "hook"))
	}
	n.spreadNews()
}

func (n *node) beginOutage() {
	if n.tasks["api"] != nil && n.inject(handlerDown, 1) {
		n.downUntil = n.now.Add(time.Duration(1+n.random.IntN(12)) * time.Second)
	}
}

func (n *node) forgetIdleLanes() {
	_, err := n.store.ForgetIdleLanes(n.t.Context(), n.clock.Now())
	require.NoError(n.t, err)
}
