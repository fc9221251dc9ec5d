package jsonvalue

import (
	"encoding/json"
	"testing"
)

func TestAValueComesBackFromTerraformsTypes(t *testing.T) {
	for _, text := range []string{`null`, `12345678901234567890123`, `0.1`, `"é${x}"`, `[]`, `{"a":[1,true,null],"b":{}}`} {
		var plain any
		if err := Decode([]byte(text), &plain); err != nil {
			t.Fatal(err)
		}
		typed, err := Typed(plain)
		if back, _ := json.Marshal(Plain(typed, nil)); err != nil || string(back) != text {
			t.Errorf("%s came back as %s, %v", text, back, err)
		}
	}
}
