package planfile

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tfgate/tfgate/module/internal/digest"
)

// A project's plan is one file, so what it is bound to travels in it, under its digest. Terraform passes over a further
// entry in the zip, and over a further key in the JSON that an encrypted or a remote plan is.
const attachmentName = "tfgate"

func openZip(data []byte) (*zip.Reader, error) {
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

// Attach returns the plan with an attachment.
func Attach(data, attachment []byte) ([]byte, error) {
	if zipped, err := openZip(data); err == nil {
		return withEntry(zipped, attachmentName, attachment)
	}
	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, fmt.Errorf("the plan has a format that tfgate does not know: %w", err)
	}
	fields[attachmentName] = attachment
	return json.Marshal(fields)
}

// Attachment is nil for a plan that has none, as one that plain Terraform made.
func Attachment(data []byte) []byte {
	if zipped, err := openZip(data); err == nil {
		attachment, _ := readEntry(zipped, attachmentName)
		return attachment
	}
	var fields struct {
		Attachment []byte `json:"tfgate"`
	}
	_ = json.Unmarshal(data, &fields) // Terraform says if it is no plan at all
	return fields.Attachment
}

// IsPlan tells a plan from any other file, without checking it.
func IsPlan(data []byte) bool {
	if zipped, err := openZip(data); err == nil {
		_, err := fs.Stat(zipped, "tfplan")
		return err == nil
	}
	return bytes.Contains(data, []byte(`"encrypted_data"`)) || bytes.Contains(data, []byte(`"remote_plan_format"`))
}

// RootFiles gives the digest of each file of the root module that the plan holds. It is nil if that cannot be read.
func RootFiles(data []byte) map[string]string { return filesIn(data, "tfconfig/m-/") }

// ModuleFiles does that for the files of all its modules.
func ModuleFiles(data []byte) map[string]string { return filesIn(data, "tfconfig/m-") }

func filesIn(data []byte, prefix string) map[string]string {
	zipped, err := openZip(data)
	if err != nil {
		return nil
	}
	sums := map[string]string{}
	for _, file := range zipped.File {
		if name, isIn := strings.CutPrefix(file.Name, prefix); isIn {
			content, _ := readEntry(zipped, file.Name) // Terraform reports a damaged one
			sums[name] = digest.Of(content)
		}
	}
	return sums
}
