package main

import (
	"fmt"
	"slices"
	"strings"
)

const headlineName = "targets"

// choose finds scenarios by their own names or their groups'. One that is named twice runs once.
func choose(names string) ([]scenario, error) {
	var chosen []scenario
	for name := range strings.SplitSeq(names, ",") {
		found := slices.DeleteFunc(slices.Concat(scenarios, onRequest), func(s scenario) bool {
			return !strings.EqualFold(s.name, name) && !strings.EqualFold(s.group, name)
		})
		if strings.EqualFold(name, headlineName) {
			found = headline
		}
		if name == "" || len(found) == 0 {
			return nil, fmt.Errorf("there is no scenario %q; choose from %s", name, scenarioNames())
		}
		for _, s := range found {
			if !slices.ContainsFunc(chosen, func(earlier scenario) bool { return earlier.name == s.name }) {
				chosen = append(chosen, s)
			}
		}
	}
	return chosen, nil
}

// narrow leaves each scenario with those of its systems that keys names.
func narrow(chosen []scenario, keys string) ([]scenario, error) {
	wanted := strings.Split(keys, ",")
	for _, key := range wanted {
		if !slices.Contains(strings.Split(systemKeys(), ", "), key) {
			return nil, fmt.Errorf("there is no system %q; choose from %s", key, systemKeys())
		}
	}
	var narrowed []scenario
	for _, s := range chosen {
		s.systems = slices.DeleteFunc(slices.Concat(s.systems, s.optional), func(sys system) bool {
			return !slices.Contains(wanted, sys.key)
		})
		if len(s.systems) > 0 {
			narrowed = append(narrowed, s)
		}
	}
	if narrowed == nil {
		return nil, fmt.Errorf("none of the chosen scenarios runs on %s; give other --scenarios or --systems", keys)
	}
	return narrowed, nil
}

func scenarioNames() string {
	return headlineName + ", " + listNames(func(s scenario) []string { return []string{s.group, s.name} })
}

func systemKeys() string {
	return listNames(func(s scenario) (keys []string) {
		for _, sys := range slices.Concat(s.systems, s.optional) {
			keys = append(keys, sys.key)
		}
		return keys
	})
}

// listNames joins what of gives for all the scenarios, without blanks and repeats.
func listNames(of func(scenario) []string) string {
	var names []string
	for _, s := range slices.Concat(scenarios, onRequest) {
		for _, name := range of(s) {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, ", ")
}
