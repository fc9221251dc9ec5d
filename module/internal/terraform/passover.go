package terraform

import "encoding/json"

// ReattachVariable names providers that are running already, as under a debugger.
const ReattachVariable = "TF_REATTACH_PROVIDERS"

// PassOver is the entry of the environment with which an init leaves these providers alone. It would otherwise ask
// the registry about each, and read each package three times, which takes a second each for a large one.
// An init starts no provider, so nothing need listen at the address. No other command may get the entry.
func PassOver(addresses []string) string {
	nowhere := json.RawMessage(`{"Protocol":"grpc","Addr":{"Network":"unix","String":"/dev/null"}}`)
	running := map[string]json.RawMessage{}
	for _, address := range addresses {
		running[address] = nowhere
	}
	text, _ := json.Marshal(running) // each part is valid
	return ReattachVariable + "=" + string(text)
}
