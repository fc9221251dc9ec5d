package workdir

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	jinjaSuffix = ".j2"
	makoSuffix  = ".mako"
)

// renderedName is empty for a file that is no template in this style.
func renderedName(name, style string) string {
	plain, isJinja := strings.CutSuffix(name, jinjaSuffix)
	switch base := filepath.Base(name); {
	case isJinja && (style != "worker" || strings.HasSuffix(plain, ".tf")):
		return plain
	case style == "realm" && strings.Contains(base, makoSuffix):
		return filepath.Join(filepath.Dir(name), strings.ReplaceAll(base, makoSuffix, ""))
	}
	return ""
}

// Render puts what render makes of each template in its place.
func (s *Sources) Render(
	ctx context.Context,
	style string,
	warn func(string),
	render func(origin, template string) (string, error),
) error {
	entries, err := s.list(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		origin := entries[name].origin
		plain := renderedName(name, style)
		if plain == "" && style != "worker" && strings.HasSuffix(name, makoSuffix) {
			return fmt.Errorf("%s is a Mako template; set template_style: realm, or rewrite it in Jinja", origin)
		}
		// A dangling link, such as an editor's lock, is no template.
		info, err := os.Stat(origin)
		if plain == "" || err != nil || info.IsDir() {
			continue
		}
		s.Drop(name)
		// The realm utility copies the plain files last.
		if _, isTaken := entries[plain]; isTaken && !strings.HasSuffix(name, jinjaSuffix) {
			warn(
				fmt.Sprintf(
					"%s is not used, since the plain %s beside it wins, as in the realm utility; remove one",
					name,
					filepath.Base(plain),
				),
			)
			continue
		}
		template, err := os.ReadFile(origin)
		if err != nil {
			return err
		}
		text, err := render(origin, string(template))
		if err != nil {
			return err
		}
		mode := info.Mode().Perm() & 0o700
		if style == "realm" && strings.Contains(plain, ".sh") {
			mode = 0o700
		}
		s.AddText(plain, origin, []byte(text), mode)
	}
	return nil
}
