package gates

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// queryAnswer is that of Prometheus's HTTP API.
type queryAnswer struct {
	Status, Error string
	Warnings      []string
	Data          struct {
		ResultType string
		Result     json.RawMessage
	}
}

type series struct{ Metric map[string]string }

func (s series) String() string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(s.Metric)) {
		if name != "__name__" {
			labels = append(labels, fmt.Sprintf("%s=%q", name, s.Metric[name]))
		}
	}
	return s.Metric["__name__"] + "{" + strings.Join(labels, ", ") + "}"
}

// judgeQuery passes only an answer that is complete, and has no series.
func judgeQuery(status int, body []byte) error {
	var answer queryAnswer
	isJSON := json.Unmarshal(body, &answer) == nil
	switch kind := answer.Data.ResultType; {
	case isJSON && answer.Status == "error":
		return fmt.Errorf("the query is refused: %s", answer.Error)
	case status/100 != 2:
		return refusal(status, body)
	case !isJSON || answer.Status != "success" || kind == "" || answer.Data.Result == nil:
		return errors.New("the answer is not that of Prometheus's API, and may be a web page; check the address")
	case kind != "vector" && kind != "matrix":
		return fmt.Errorf("the query returns a %s, which is never empty; filter series by a comparison, like errors > 0.01", kind)
	}
	var found []series
	switch err := json.Unmarshal(answer.Data.Result, &found); {
	case err != nil:
		return errors.New("the answer's result is not a list of series")
	case len(found) > 0:
		return fmt.Errorf("the query returns %d series, such as %s", len(found), found[0])
	case len(answer.Warnings) > 0:
		return fmt.Errorf("the answer may be incomplete: %s", answer.Warnings[0])
	}
	return nil
}
