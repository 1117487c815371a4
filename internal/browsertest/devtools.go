package browsertest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// devTools speaks the DevTools protocol over two pipes. Each message is a JSON object and a NUL.
type devTools struct {
	commands, answers *os.File
	messages          *bufio.Reader // of answers
	lastID            int
}

type object = map[string]any

// A message is the result of the command with its ID, or an event.
type message struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Message string }

	Method string
	Params struct{ SessionID string }
}

func newDevTools(commands, answers *os.File) *devTools {
	return &devTools{commands: commands, answers: answers, messages: bufio.NewReader(answers)}
}

// call sends a command to a session, or to the browser if that is empty, and stores its result unless that is nil.
func (d *devTools) call(session, method string, params object, result any) error {
	d.lastID++
	command := object{"id": d.lastID, "method": method, "params": params}
	if session != "" {
		command["sessionId"] = session
	}
	line, err := json.Marshal(command)
	if err != nil {
		return err
	}
	if _, err := d.commands.Write(append(line, 0)); err != nil {
		return err
	}
	answer, err := d.awaitAnswer(session)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", method, err)
	case answer.Error != nil:
		return fmt.Errorf("%s: %s", method, answer.Error.Message)
	case result == nil:
		return nil
	}
	return json.Unmarshal(answer.Result, result)
}

// awaitAnswer passes over events up to the answer to the last command.
func (d *devTools) awaitAnswer(session string) (*message, error) {
	if err := d.answers.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	for {
		line, err := d.messages.ReadBytes(0)
		if err != nil {
			return nil, err
		}
		m := new(message)
		if err := json.Unmarshal(line[:len(line)-1], m); err != nil {
			return nil, err
		}
		if m.ID == d.lastID {
			return m, nil
		}
		if m.Method == "Target.detachedFromTarget" && m.Params.SessionID == session {
			return nil, fmt.Errorf("session %s has ended", session)
		}
	}
}
