package build

import (
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/table"
)

// Checks are what a world must pass before anything of it is saved. They shape no
// output, so no recipe holds them. The zero value passes every world.
type Checks struct {
	Strict       bool  // allow no warning
	MaxBytes     int64 // of the world file, or else of the pages; 0 for no limit
	MaxTriangles int64 // drawn at level 0; 0 for no limit
	// OtherWarnings, unless nil, returns those that count too, and that the caller prints.
	OtherWarnings func() []diag.Message
}

// HasBudget reports whether the checks may need the world's manifest.
func (c Checks) HasBudget() bool { return c.MaxBytes > 0 || c.MaxTriangles > 0 }

// A CheckError is a world that was built, and failed its checks.
type CheckError struct {
	Failed   []FailedCheck  `json:"failed_checks"`
	Warnings []diag.Message `json:"warnings"`
}

// A FailedCheck is a count that exceeds its limit.
type FailedCheck struct {
	diag.Message
	Limit   int64   `json:"limit"`
	Actual  int64   `json:"actual"`
	Largest []Share `json:"largest,omitempty"`
}

func (e *CheckError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the message of the first check that failed.
func (e *CheckError) Unwrap() error { return e.Failed[0].Message }

// check makes every check, so that one run tells of all that is wrong.
func (r *Request) check(result *Result) error {
	failed, err := r.Checks.exceededBudgets(result.World)
	if err != nil {
		return err
	}
	return r.checkError(append(r.Checks.forbiddenWarnings(result.Warnings), failed...), result.Recipe, result.Warnings)
}

// checkError returns nil if no check failed.
func (r *Request) checkError(failed []FailedCheck, built *recipe.Recipe, warnings []diag.Message) error {
	if len(failed) == 0 {
		return nil
	}
	for i := range failed {
		failed[i].File = r.Path()
		if failed[i].File == "" {
			failed[i].File = built.Source.File
		}
	}
	return &CheckError{failed, append([]diag.Message{}, warnings...)}
}

func (c Checks) forbiddenWarnings(warnings []diag.Message) []FailedCheck {
	if !c.Strict {
		return nil
	}
	if c.OtherWarnings != nil {
		warnings = slices.Concat(warnings, c.OtherWarnings())
	}
	if len(warnings) == 0 {
		return nil
	}
	var codes []string
	for _, warning := range warnings {
		if !slices.Contains(codes, warning.Code) {
			codes = append(codes, warning.Code)
		}
	}
	message := diag.New("has-warnings", "", "", "gives %s (%s), and --strict allows none", table.Count(len(warnings), "warning"), strings.Join(codes, ", ")).
		WithFix("do as each warning says, or leave out --strict")
	return []FailedCheck{{Message: message, Actual: int64(len(warnings))}}
}
