package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// This is the Chrome DevTools Protocol over a pipe: JSON messages that each end in a zero byte.

type object = map[string]any

// A message is a reply if it has an ID, and else an event.
type message struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  *struct{ Message string }
}

// A page is a tab. With no session, it stands for the browser itself.
type page struct {
	*process
	session string
}

func (p *process) openPage(ctx context.Context) (page, error) {
	var opened struct{ TargetID, SessionID string }
	top := page{process: p}
	if err := top.call(ctx, "Target.createTarget", object{"url": "about:blank"}, &opened); err != nil {
		return top, err
	}
	if err := top.call(ctx, "Target.attachToTarget", object{"targetId": opened.TargetID, "flatten": true}, &opened); err != nil {
		return top, err
	}
	tab := page{p, opened.SessionID}
	return tab, tab.call(ctx, "Inspector.enable", object{}, nil)
}

// call sends a command, and decodes its reply into result unless that is nil.
func (p page) call(ctx context.Context, method string, params object, result any) error {
	defer context.AfterFunc(ctx, func() {
		_, _ = p.commands.SetDeadline(time.Now()), p.replies.SetDeadline(time.Now()) // they fail only once closed
	})()
	p.lastID++
	command := object{"id": p.lastID, "method": method, "params": params}
	if p.session != "" {
		command["sessionId"] = p.session
	}
	text, err := json.Marshal(command)
	if err != nil {
		return err
	}
	if _, err := p.commands.Write(append(text, 0)); err != nil {
		return cmp.Or(context.Cause(ctx), p.ended())
	}
	for {
		text, err := p.reader.ReadBytes(0)
		if err != nil {
			return cmp.Or(context.Cause(ctx), p.ended())
		}
		var m message
		switch err := json.Unmarshal(text[:len(text)-1], &m); {
		case err != nil:
			return errors.New("the browser does not answer as Chromium does")
		case m.Method == "Inspector.targetCrashed":
			return errors.New("the browser's page crashed")
		case m.ID != p.lastID:
		case m.Error != nil:
			return fmt.Errorf("the browser refused %s: %s", method, m.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
}

// load returns once scripts run in the new page.
func (p page) load(ctx context.Context, url string) error {
	var result struct{ ErrorText string }
	if err := p.call(ctx, "Page.navigate", object{"url": url}, &result); err != nil || result.ErrorText == "" {
		return err
	}
	return fmt.Errorf("the browser could not open the viewer: %s", result.ErrorText)
}

// evaluate awaits a JavaScript expression.
func (p page) evaluate(ctx context.Context, expression string, value any) error {
	var outcome struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	if err := p.call(ctx, "Runtime.evaluate", object{"expression": expression, "awaitPromise": true, "returnByValue": true}, &outcome); err != nil {
		return err
	}
	if outcome.ExceptionDetails != nil {
		problem, _, _ := strings.Cut(outcome.ExceptionDetails.Exception.Description, "\n")
		return fmt.Errorf("the viewer failed: %s", strings.TrimPrefix(problem, "Error: "))
	}
	return json.Unmarshal(outcome.Result.Value, value)
}
