package terragrunt

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// addSources does as Terragrunt does, which lays the unit's own files over its module's.
func (c *conversion) addSources(u *unit) {
	source := u.config.Terraform.Source
	place := u.placeOf("terraform", "source")
	if len(u.config.Terraform.ExcludeFromCopy) > 0 {
		c.refuse(
			u.placeOf("terraform", "exclude_from_copy"),
			"exclude_from_copy: tfgate copies every file; move those out of the unit",
		)
	}
	var sources []any
	switch {
	case source == "":
		u.moduleDir = u.dir
	case isLocal(source) && c.isFixed(source, place, "source"):
		u.moduleDir = tree.Resolved(tree.From(u.dir, strings.TrimPrefix(source, "file://")))
		if !tree.IsDir(u.moduleDir) {
			c.refuse(place, "source: there is no folder %s", c.relative(u.moduleDir))
		}
	default:
		sources = append(sources, c.carried(remoteSource(source), "source"))
	}
	if u.moduleDir != "" {
		sources = append(sources, map[string]any{"dir": c.relative(u.moduleDir)})
	}
	if u.moduleDir != u.dir && c.hasOwnFiles(u) {
		sources = append(sources, map[string]any{"dir": c.relative(u.dir)})
		u.set(true, "overlay")
	}
	u.set(sources, "sources")
	c.refuseHiddenVariables(u)
}

// refuseHiddenVariables finds the files that Terraform would read by itself, and that Terragrunt does not copy.
func (c *conversion) refuseHiddenVariables(u *unit) {
	for _, dir := range u.folders() {
		for _, name := range tfconfig.AutoFiles(dir) {
			isCopied := slices.ContainsFunc(u.config.Terraform.IncludeInCopy, func(pattern string) bool {
				return doublestar.MatchUnvalidated(pattern, name)
			})
			if !isCopied && strings.HasPrefix(name, ".") {
				c.refuse(
					c.relative(filepath.Join(dir, name))+":1",
					"Terragrunt leaves out this hidden file, and Terraform would read it; remove or rename it",
				)
			}
		}
	}
}

var remoteStart = regexp.MustCompile(`^(\w+::|\w+://|[\w.-]+@[\w.-]+:|[\w-]+(\.[\w-]+)+/|@@gap)`)

func isLocal(source string) bool {
	return strings.HasPrefix(source, "file://") && !strings.Contains(source, "?") || !remoteStart.MatchString(source)
}

// hasOwnFiles leaves out Terragrunt's own, the units below it, and what is only to be read.
func (c *conversion) hasOwnFiles(u *unit) bool {
	entries, _ := os.ReadDir(u.dir) // its terragrunt.hcl has been read from there
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := entry.Name()
		holdsUnit := func(other *unit) bool { return other != u && tree.Contains(u.dir+"/"+name, other.dir) }
		isIdle := strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".hcl") || strings.HasSuffix(name, ".md") ||
			strings.Contains(name, ".tfstate")
		return name == tfconfig.LockFile || !isIdle && !slices.ContainsFunc(c.units, holdsUnit)
	})
}

var (
	gitStart   = regexp.MustCompile(`^(git::|git@|github\.com/|gitlab\.com/|bitbucket\.org/)`)
	subfolder  = regexp.MustCompile(`^((?:\w+::)?(?:\w+:///?)?.+?)//(.*)$`)
	shortForge = regexp.MustCompile(`^[\w.-]+/[^/]+/[^/]+$`)
)

// remoteSource leaves to Terraform whatever is not plainly a folder of a git repository.
func remoteSource(source string) map[string]any {
	address, encoded, _ := strings.Cut(source, "?")
	query := map[string]string{}
	for pair := range strings.SplitSeq(encoded, "&") {
		key, value, _ := strings.Cut(pair, "=")
		query[key] = value
		if unescaped, err := url.PathUnescape(value); err == nil {
			query[key] = unescaped
		}
	}
	if rest, isRegistry := strings.CutPrefix(address, "tfr://"); isRegistry {
		module := map[string]any{
			"source": strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(rest, "/"), "//."), "//"),
		}
		if query["version"] != "" {
			module["version"] = query["version"]
		}
		return map[string]any{"module": module}
	}
	git := map[string]any{}
	repository := address
	if parts := subfolder.FindStringSubmatch(address); parts != nil && !strings.HasSuffix(parts[1], ":") {
		repository = parts[1]
		if within := strings.Trim(parts[2], "/"); within != "" && within != "." {
			git["path"] = within
		}
	}
	hasForgePath := !strings.Contains(repository, ":") && !shortForge.MatchString(repository)
	if !gitStart.MatchString(address) || query["sshkey"] != "" || hasForgePath && !strings.HasPrefix(address, "git::") {
		return map[string]any{"module": map[string]any{"source": source}}
	}
	git["url"] = strings.TrimPrefix(repository, "git::")
	if shortForge.MatchString(strings.TrimPrefix(repository, "git::")) {
		git["url"] = "https://" + strings.TrimPrefix(repository, "git::")
	}
	if query["ref"] != "" {
		git["ref"] = query["ref"]
	}
	return map[string]any{"git": git}
}
