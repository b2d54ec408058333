// Package problem carries a fault in the user's input from the rule that found
// it to the attribute that should show it, with no Terraform types in between.
package problem

import (
	"errors"
	"fmt"
)

// Problem is a finding about one attribute. It can be returned as an error.
type Problem struct {
	// Attribute is a dotted path such as "rollout.max_surge"; empty for the whole block.
	Attribute string
	Summary   string
	// Detail says what is wrong and how to fix it.
	Detail  string
	Warning bool
}

func (p Problem) Error() string { return p.Summary + ": " + p.Detail }

// Errorf is a problem that stops the plan or the apply.
func Errorf(attribute, summary, format string, args ...any) Problem {
	return Problem{Attribute: attribute, Summary: summary, Detail: fmt.Sprintf(format, args...)}
}

// Warnf is a problem that is only reported.
func Warnf(attribute, summary, format string, args ...any) Problem {
	p := Errorf(attribute, summary, format, args...)
	p.Warning = true
	return p
}

// Count writes "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// From returns the problems that err consists of, or else one with the summary.
func From(summary string, err error) []Problem {
	if err == nil {
		return nil
	}
	if problems := problemsIn(err); problems != nil {
		return problems
	}
	return []Problem{{Summary: summary, Detail: err.Error()}}
}

// problemsIn returns nil unless err is nothing but problems, so that no words are lost.
func problemsIn(err error) []Problem {
	if p, ok := errors.AsType[Problem](err); ok && p.Error() == err.Error() {
		return []Problem{p}
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return nil
	}
	var problems []Problem
	for _, part := range joined.Unwrap() {
		found := problemsIn(part)
		if found == nil {
			return nil
		}
		problems = append(problems, found...)
	}
	return problems
}
