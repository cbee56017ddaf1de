package tester

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit gives results as the XML that CI services read, with a suite for each file.
func JUnit(results []*Result) ([]byte, error) {
	var report struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for i, r := range results {
		if i == 0 || results[i-1].Test.File != r.Test.File {
			report.Suites = append(report.Suites, junitSuite{Name: r.Test.File})
		}
		suite := &report.Suites[len(report.Suites)-1]
		c := junitCase{r.Test.Name, r.Test.Workflow, r.Test.File, r.Test.Line, fmt.Sprintf("%.3f", r.Took.Seconds()), nil}
		if len(r.Failures) > 0 {
			c.Failure = &junitFailure{r.Failures[0], r.Report()}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return []byte(xml.Header + string(text) + "\n"), err
}

// Report gives the failures and their details.
func (r *Result) Report() string {
	return strings.TrimSpace(strings.Join(r.Failures, "\n") + "\n\n" + r.Details)
}
