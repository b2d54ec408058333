package ownership

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	// stopFormat is "<newest>-<expected>".
	stopFormat = "%d-%d"
	// statusFormat follows "<phase>-", and is "<since>-<seen>-<replaced>-<total>".
	statusFormat = "%d-%d-%d-%d"
	// sharesFormat is "<digest of the zones>-<moves>-<counts>", with a dot after each count but the last.
	sharesFormat = "%x-%t-%s"
	// unknownMachine stands for an empty part of "<from>-<to>", since a label's value cannot begin or end with a dash.
	unknownMachine = "none"
)

func writeProgress(labels map[string]string, p *scaling.Progress) {
	labels[startKey] = strconv.Itoa(p.Start)
	if p.Surge != nil {
		labels[surgeKey] = strconv.Itoa(*p.Surge)
	}
	if p.Stop.Newest > 0 {
		labels[stopKey] = fmt.Sprintf(stopFormat, p.Stop.Newest, p.Stop.Expected)
	}
	if p.From != "" || p.To != "" {
		labels[courseKey] = cmp.Or(p.From, unknownMachine) + "-" + cmp.Or(p.To, unknownMachine)
	}
	if s := p.Status; s.Phase != "" {
		labels[statusKey] = string(s.Phase) + "-" + fmt.Sprintf(statusFormat, s.Since, s.Seen, s.Replaced, s.Total)
	}
	if p.Status.Activity != "" {
		labels[activityKey] = string(p.Status.Activity)
	}
	if p.Status.Target != "" {
		labels[targetKey] = p.Status.Target
	}
	if s := p.Shares; s.Zones != 0 {
		labels[sharesKey] = fmt.Sprintf(sharesFormat, s.Zones, s.Moves, formatCounts(s.Counts[:]))
	}
}

// readProgress returns nil if no rollout is unfinished. It leaves out a part that cannot be read.
func readProgress(labels map[string]string) *scaling.Progress {
	start := Number(labels[startKey])
	if start == nil {
		return nil
	}
	p := &scaling.Progress{Start: *start, Surge: Number(labels[surgeKey]), Shares: readShares(labels[sharesKey])}
	var stop scaling.Stop
	if _, err := fmt.Sscanf(labels[stopKey], stopFormat, &stop.Newest, &stop.Expected); err == nil {
		p.Stop = stop
	}
	from, to, _ := strings.Cut(labels[courseKey], "-")
	p.From, p.To = strings.TrimPrefix(from, unknownMachine), strings.TrimPrefix(to, unknownMachine)

	phase, figures, _ := strings.Cut(labels[statusKey], "-")
	s := scaling.Status{Phase: scaling.Phase(phase), Target: labels[targetKey], Activity: scaling.Activity(labels[activityKey])}
	if _, err := fmt.Sscanf(figures, statusFormat, &s.Since, &s.Seen, &s.Replaced, &s.Total); err == nil {
		p.Status = s
	}
	return p
}

// formatCounts leaves out the zeros at the end.
func formatCounts(counts []int) string {
	for len(counts) > 1 && counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	texts := make([]string, len(counts))
	for i, count := range counts {
		texts[i] = strconv.Itoa(count)
	}
	return strings.Join(texts, ".")
}

func readShares(text string) scaling.Shares {
	var shares scaling.Shares
	var counts string
	if _, err := fmt.Sscanf(text, sharesFormat, &shares.Zones, &shares.Moves, &counts); err != nil {
		return scaling.Shares{}
	}
	for i, count := range strings.SplitN(counts, ".", scaling.MaxZones) {
		shares.Counts[i] = pick.Value(Number(count))
	}
	return shares
}
