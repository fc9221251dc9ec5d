// Package inputs is the one account of what a stack reads, writes and runs. It serves order, approval and skipping.
//
// Of takes a survey of the configuration, and holds it against the disk. What cannot be worked out is never taken for
// harmless: the set then has the nearest folder that must hold the file.
package inputs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// Read is a file, a folder with all that is in it, or the names that a glob matches.
type Read = tfconfig.Read

// Node is a stack as it is about to run.
type Node struct {
	// Module is the root module. Its Dir has no link in it.
	Module *tfconfig.Module
	// DataDir holds the modules that have been fetched.
	DataDir, Workspace string
	// Values holds the variables. One that another stack has yet to give is tfconfig.Unknown.
	Values map[string]any
	// Root is the way to the widest folder that the stack can be taken to read from, such as its checkout.
	Root string
	// Watch holds what the user says that it reads.
	Watch []Read
	// Hooks holds the commands that tfgate runs in its folder.
	Hooks []tfconfig.Command
	// Planned holds the strings of its plan, once there is one.
	Planned []string
}

// Set is what a stack reads, writes and runs. Each relative path starts at Dir.
type Set struct {
	Dir string
	// Modules holds the folders of the root module and of the local ones, and Fetched the other modules.
	Modules []string
	Fetched []tfconfig.Call
	Calls   []tfconfig.Call
	// Reads holds what it names, and Machine that part of it which belongs to the machine, such as a key in ~/.ssh.
	Reads, Machine []Read
	// Scripts holds the files that it runs, or would run if they were there.
	Scripts []string
	// Around holds the folders in which it may read any file.
	Around []string
	// Unknown holds those of them in which its plan may.
	Unknown []string
	// Mentioned holds the paths outside Dir that lead to nothing, and those that only a provider's settings have.
	Mentioned []string

	Writes []tfconfig.Write
	// Redirects holds the files that its commands are seen to write.
	Redirects    []string
	RunsPrograms bool
	// RunsTerraform says that one of those is Terraform itself.
	RunsTerraform bool
	// ProgramsAtPlan says that a data source runs one, and ShipsFolder that a provider is given Dir whole.
	ProgramsAtPlan, ShipsFolder bool

	States []tfconfig.RemoteState
	// DataSources and Doubts say what can change its plan while nothing on the disk does.
	DataSources, Doubts []string
	ExactProviders      []string
	UsesPlace, UsesHome bool

	// root is Node.Root, as an absolute path.
	root     string
	listings []listing
	archives []tfconfig.Archive
}

// Of works out the set.
func Of(node Node) Set {
	survey := node.Module.Survey(node.DataDir, node.Workspace, node.Values)
	c := collector{scanned: map[string]bool{}}
	c.Set = Set{
		Dir: node.Module.Dir, Modules: append([]string{"."}, survey.ModulePaths...), States: survey.RemoteStates,
		DataSources: survey.DataSources, Doubts: survey.Doubts, ExactProviders: survey.ExactProviders,
		UsesPlace: survey.UsesPlace, UsesHome: survey.UsesHome, Calls: survey.Calls,
		root: filepath.Join(node.Module.Dir, node.Root),
	}
	c.addCalls(survey.Calls)
	c.addFileFunctions(survey)
	c.addWrites(survey)
	for _, text := range survey.Texts {
		c.addText(text)
	}
	for _, text := range node.Planned {
		c.addText(tfconfig.Text{Value: text})
	}
	for _, text := range survey.Settings {
		c.mention(c.Normal(text))
	}
	for _, command := range slices.Concat(survey.Commands, node.Hooks) {
		c.addCommand(command)
	}
	for _, watch := range node.Watch {
		c.addWatch(watch)
	}
	if survey.Incomplete {
		c.RunsPrograms = true
		c.addUnknown(tfconfig.Unknown)
	}
	return c.sorted()
}

// collector fills a set.
type collector struct {
	Set
	// scanned holds the scripts that have been read, since one may name itself.
	scanned map[string]bool
}

func (c *collector) sorted() Set {
	c.Reads = tfconfig.SortedReads(c.Reads)
	c.Machine = tfconfig.SortedReads(c.Machine)
	for _, list := range []*[]string{&c.Modules, &c.Scripts, &c.Around, &c.Unknown, &c.Mentioned, &c.Redirects} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return c.Set
}

// Normal makes relative what the configuration made from its own place, so that another checkout gives the same.
func (s Set) Normal(path string) string {
	path = filepath.Clean(path)
	if filepath.IsAbs(path) && s.UsesPlace && tree.Contains(filepath.Dir(s.root), path) {
		return tree.Relative(s.Dir, path)
	}
	return path
}

func (s Set) abs(path string) string { return tree.From(s.Dir, path) }

// holdsStack is true for the stack's folder and for those above it.
func (s Set) holdsStack(path string) bool { return tree.Contains(s.abs(path), s.Dir) }

var machineFolders = []string{
	"/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/nix", "/proc", "/run", "/sbin", "/sys", "/usr", "/var",
	"/opt/homebrew", "/Library", "/System",
}

// isMachines spots what differs from one agent to the next, and changes without anybody's edit.
func (c *collector) isMachines(path string) bool {
	if !filepath.IsAbs(path) || tree.Contains(c.root, path) {
		return false
	}
	return strings.HasPrefix(path, os.Getenv("HOME")+"/.") ||
		slices.ContainsFunc(machineFolders, func(dir string) bool { return tree.Contains(dir, path) })
}

func (c *collector) read(read Read) {
	if c.isMachines(read.Path) {
		c.Machine = append(c.Machine, read)
		return
	}
	c.Reads = append(c.Reads, read)
}

func (c *collector) mention(path string) {
	if strings.HasPrefix(path, "../") && !strings.Contains(path, tfconfig.Unknown) {
		c.Mentioned = append(c.Mentioned, path)
	}
}

func (c *collector) addCalls(calls []tfconfig.Call) {
	for _, call := range calls {
		switch {
		case !call.IsLocal():
			c.Fetched = append(c.Fetched, call)
		case call.Dir != "":
			c.Modules = append(c.Modules, call.Dir)
		}
	}
	c.Modules = slices.DeleteFunc(c.Modules, isFetched)
}

// FetchedModules is where Terraform puts them, in the stack's folder.
const FetchedModules = ".terraform/modules"

func isFetched(path string) bool { return tree.Contains(FetchedModules, path) }

func (c *collector) addFileFunctions(survey tfconfig.Survey) {
	for _, read := range survey.Reads {
		read.Path = c.Normal(read.Path)
		c.read(read)
		if read.Glob != "" {
			c.listings = append(c.listings, listing{dir: read.Path, glob: read.Glob, sight: Surely})
		}
	}
	for _, path := range survey.UnknownPaths {
		c.addUnknown(path)
	}
}

// folderOf gives the nearest folder that must hold a path with unknown parts.
func (c *collector) folderOf(path string) string {
	start, _, _ := strings.Cut(path, tfconfig.Unknown)
	if start == "" {
		return tree.Relative(c.Dir, c.root)
	}
	return c.Normal(filepath.Dir(start + "x"))
}

func (c *collector) addUnknown(path string) {
	folder := c.folderOf(path)
	c.Unknown = append(c.Unknown, folder)
	c.addAround(folder)
}

func (c *collector) addAround(folder string) {
	// A cd may lead anywhere, and what is read there has its own name.
	if c.holdsStack(folder) && !tree.Contains(c.root, c.abs(folder)) && !filepath.IsAbs(folder) {
		folder = tree.Relative(c.Dir, c.root)
	}
	if !filepath.IsAbs(folder) || c.isProjectFolder(folder) {
		c.Around = append(c.Around, folder)
	}
}

// isProjectFolder is false for an absolute folder that is more likely a URL's path, such as "/" or "/home".
func (c *collector) isProjectFolder(path string) bool {
	const shallow = 2
	return tree.Contains(c.root, path) ||
		strings.Count(path, "/") > shallow && !c.isMachines(path) && !c.holdsStack(path)
}

func (c *collector) addWrites(survey tfconfig.Survey) {
	for _, write := range survey.Writes {
		write.Path = c.Normal(write.Path)
		c.Writes = append(c.Writes, write)
	}
	for _, archive := range survey.Archives {
		if !strings.Contains(archive.Dir, tfconfig.Unknown) {
			c.listings = append(c.listings, listing{c.Normal(archive.Dir), "**", archive.Excludes, Surely})
			c.archives = append(
				c.archives,
				tfconfig.Archive{Dir: c.Normal(archive.Dir), Output: c.Normal(archive.Output)},
			)
		}
	}
}

// addText serves the files that a provider reads, such as an archive to upload.
func (c *collector) addText(text tfconfig.Text) {
	if text.Value == "" || strings.ContainsAny(text.Value, "\n") {
		return
	}
	if strings.Contains(text.Value, tfconfig.Unknown) {
		c.addPartOfText(text.Value)
		return
	}
	path := c.Normal(text.Value)
	info, err := os.Stat(c.abs(path))
	switch {
	case err != nil:
		c.mention(path)
	case info.Mode().IsRegular():
		c.read(Read{Path: path})
	case !info.IsDir() || filepath.IsAbs(path) && !c.isProjectFolder(path):
	case c.holdsStack(path):
		c.ShipsFolder = true
		c.addAround(path)
		if text.AtPlan {
			c.listings = append(c.listings, listing{dir: path, glob: "**", sight: Possibly})
		}
	default:
		c.read(Read{Path: path})
	}
}

func (c *collector) addPartOfText(text string) {
	start, _, _ := strings.Cut(text, tfconfig.Unknown)
	if !strings.Contains(start, "/") {
		return
	}
	folder := c.folderOf(text)
	switch {
	case !tree.IsDir(c.abs(folder)):
		c.mention(folder)
	case strings.HasPrefix(folder, "..") && !c.isInModule(folder):
		c.addUnknown(text)
	default:
		c.addAround(folder)
	}
}

func (c *collector) isInModule(path string) bool {
	return slices.ContainsFunc(c.Modules, func(module string) bool { return tree.Contains(c.abs(module), c.abs(path)) })
}

// addWatch takes the files that the glob matches, and all that is in the folders that it does.
func (c *collector) addWatch(watch Read) {
	for _, glob := range []string{watch.Glob, watch.Glob + "/**"} {
		c.addGlob(Read{Path: watch.Path, Glob: glob})
	}
}

// addGlob takes the names, and the content of each.
func (c *collector) addGlob(read Read) []string {
	c.read(read)
	names, _ := tfconfig.FileSet(c.abs(read.Path), read.Glob, isTools) // a malformed glob matches nothing
	for i, name := range names {
		names[i] = filepath.Join(read.Path, name)
		c.read(Read{Path: names[i]})
	}
	return names
}

// Matches reports whether a watch, whose Path is absolute, takes any file.
func Matches(watch Read) bool {
	for _, glob := range []string{watch.Glob, watch.Glob + "/**"} {
		names, _ := tfconfig.FileSet(watch.Path, glob, isTools) // a malformed glob matches nothing
		if len(names) > 0 {
			return true
		}
	}
	return false
}
