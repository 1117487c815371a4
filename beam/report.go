package main

import (
	"context"
	"fmt"
)

// report writes the summary and the failure list, and fails if that is not empty.
func report(ctx context.Context, s settings, p *plan) error {
	type failure struct {
		File  string `json:"file"`
		Error string `json:"error"`
	}
	type summary struct {
		File     string `json:"file"`
		Output   string `json:"output,omitempty"`
		Records  int64  `json:"records"`
		Bytes    int64  `json:"bytes"`
		Digests  int    `json:"digests_verified,omitempty"`
		Errors   int    `json:"errors,omitempty"`
		Warnings int    `json:"warnings,omitempty"`
	}
	var failures []failure
	var summaries []summary
	for _, input := range p.inputs {
		o, ok := p.outcomes[input]
		if !ok {
			o.Failure = "no task has reported on it"
		}
		line := summary{
			File: redact(input), Records: o.Records, Bytes: o.Bytes,
			Digests: o.Digests, Errors: o.Errors, Warnings: o.Warnings,
		}
		if o.Failure != "" {
			failures = append(failures, failure{line.File, o.Failure})
		} else if s.Job == "convert" {
			line.Output = warcName(task{Number: o.Task})
		}
		summaries = append(summaries, line)
	}
	if err := putJSON(ctx, s, join(s.Output, s.Job+"-summary.jsonl"), summaries...); err != nil {
		return err
	}
	list := join(s.Output, s.Job+"-failures.jsonl")
	if err := putJSON(ctx, s, list, failures...); err != nil {
		return err
	}
	if failures != nil {
		return fmt.Errorf("%d of %d files failed; %s gives the causes", len(failures), len(p.inputs), list)
	}
	return nil
}
