package studio_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/satay-go/satay/tests/harness"
)

// browser is what the main paths need of one. [firefox.Window] describes the methods.
type browser interface {
	Navigate(url string) error
	Evaluate(script string, value any) error
	Click(script string) error
	Type(script, text string) error
}

type chromiumBrowser struct{ *tab }

func (b chromiumBrowser) Navigate(url string) error {
	return chromedp.Do(b.ctx, chromedp.Navigate(url))
}

func (b chromiumBrowser) Evaluate(script string, value any) error {
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`JSON.stringify(`+script+`)`))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), value)
}

func (b chromiumBrowser) Click(script string) error {
	return chromedp.Do(b.ctx, chromedp.Evaluate[chromedp.Void](script+`.click()`))
}

func (b chromiumBrowser) Type(script, text string) error {
	if err := chromedp.Do(b.ctx, chromedp.Evaluate[chromedp.Void](script+`.focus(); `+script+`.select()`)); err != nil {
		return err
	}
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	return err
}

// named gives the first element with a role and a name that can be used. An open dialog shuts out the rest of the page.
const named = `(role, name) => {
	const selector = { button: "button", link: "a[href]", heading: "h1, h2", textbox: "input, textarea" }[role];
	return [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)].find((e) =>
		e.checkVisibility() && !e.matches(":disabled") && e.ariaDisabled !== "true" &&
		(e.ariaLabel ?? (e.labels?.[0] ?? e).textContent).trim() === name) ?? null;
}`

// person knows a page only by its roles, names and text. Each method waits until it can do its work.
type person struct {
	t *testing.T
	b browser
}

func (p person) until(what string, try func() error) {
	p.t.Helper()
	var err error
	defer func() {
		if err != nil {
			p.t.Log(err)
		}
	}()
	harness.Until(p.t, what, func() bool {
		err = try()
		return err == nil
	})
}

func (p person) holds(script string) error {
	var holds bool
	if err := p.b.Evaluate(script, &holds); err != nil || holds {
		return err
	}
	return errors.New("the page does not have it")
}

func (p person) see(role, name string) {
	p.t.Helper()
	p.until("there is the "+role+" "+name, func() error { return p.holds("!!" + call(named, role, name)) })
}

func (p person) read(texts ...string) {
	p.t.Helper()
	const says = `(texts) => texts.every((text) => document.body.innerText.includes(text))`
	p.until(fmt.Sprintf("the page says %q", texts), func() error { return p.holds(call(says, texts)) })
}

func (p person) click(role, name string) {
	p.t.Helper()
	p.until("the "+role+" "+name+" is clicked", func() error { return p.b.Click(call(named, role, name)) })
}

func (p person) fill(name, text string) {
	p.t.Helper()
	p.until("the field "+name+" is filled", func() error { return p.b.Type(call(named, "textbox", name), text) })
}

func (p person) logPageOnFailure() {
	if p.t.Failed() {
		var page string
		err := p.b.Evaluate(`[location.href, document.body.innerText,
			...[...document.querySelectorAll("input, textarea")].map((e) => e.value)].join("\n")`, &page)
		p.t.Logf("the page: %.3000s %v", page, err)
	}
}
