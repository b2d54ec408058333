package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// section is one row's part of the report, as lines of its two tables.
type section struct {
	measurements, targets [][]string
}

func (s *section) measured(work string, p *provider, runs samples) {
	times := runs.values(seconds)
	s.measurements = append(s.measurements, []string{
		work, p.name, strconv.Itoa(len(runs)), figure(runs.median(requests)),
		fmt.Sprintf("%s (%s to %s)", figure(median(times)), figure(slices.Min(times)), figure(slices.Max(times))),
		figure(runs.median(mebibytes)),
	})
}

func (s *section) atMost(what string, got, limit float64) {
	s.judge(what, got, "at most "+figure(limit), got <= limit)
}

func (s *section) atLeast(what string, got, limit float64) {
	s.judge(what, got, "at least "+figure(limit), got >= limit)
}

// note reports a figure that has no target.
func (s *section) note(what string, got float64) {
	s.targets = append(s.targets, []string{what, figure(got), "", ""})
}

func (s *section) judge(what string, got float64, target string, met bool) {
	verdict := "**missed**"
	switch {
	case !wasMeasured(got):
		verdict = "not measured"
	case met:
		verdict = "met"
	}
	s.targets = append(s.targets, []string{what, figure(got), target, verdict})
}

// wasMeasured tells a figure from the lack of one, which would meet any upper limit.
func wasMeasured(value float64) bool { return value > 0 && !math.IsInf(value, 0) }

func figure(value float64) string {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return "n/a"
	case value >= 100 || value == math.Trunc(value):
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// report is Markdown.
func report(conditions string, sections []section) string {
	measurements := [][]string{{"work", "provider", "runs", "requests", "seconds (range)", "peak MiB"}}
	targets := [][]string{{"figure", "measured", "target", "verdict"}}
	for _, s := range sections {
		measurements, targets = append(measurements, s.measurements...), append(targets, s.targets...)
	}
	return conditions + "\n\n" + table(measurements) + "\n" + table(targets)
}

func table(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], len(cell))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	var text strings.Builder
	for _, line := range slices.Insert(slices.Clone(lines), 1, rule) {
		for i, cell := range line {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}
