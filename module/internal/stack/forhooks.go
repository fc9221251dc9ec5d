package stack

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/tfgate/tfgate/module/internal/plan"
)

// LearnSecrets serves a command that runs before the stack is opened, and may print what its variables hold.
func LearnSecrets(ctx context.Context, config Config, observer Observer) {
	observer.Warn = func(string) {}
	c, _ := newConnection(ctx, config, observer) // opening the stack says what is wrong with it
	c.Close()
}

// PlanJSONFile writes what `show -json` gives to a private file, which is there until Close.
// It gives no path where there is no plan, or the backend does not hand it over.
func (s *Stack) PlanJSONFile(ctx context.Context, planned *Planned) (string, error) {
	if planned == nil || planned.Opaque {
		return "", nil
	}
	if planned.shown == "" {
		path, err := s.private.write(privatePlan, planned.content)
		if err != nil {
			return "", err
		}
		planned.shown, err = s.inWorkspace().ShowJSON(ctx, path)
		if err != nil {
			return "", err
		}
		if _, err := plan.Parse(planned.shown, s.Secrets); err != nil {
			return "", err
		}
	}
	return s.private.write("plan.json", []byte(planned.shown))
}

// OutputsJSONFile does that for outputs, as `output -json` gives them.
func (s *Stack) OutputsJSONFile(outputs plan.Outputs) (string, error) {
	all := plan.Outputs{}
	maps.Copy(all, outputs)
	encoded, err := json.Marshal(all)
	if err != nil {
		return "", err
	}
	return s.private.write("outputs.json", encoded)
}
