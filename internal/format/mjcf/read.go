// Package mjcf reads MuJoCo's XML models, and robots in URDF, as scenes with their bodies and joints.
//
// It follows MuJoCo's XML reference and, where that is silent or wrong, the
// answers of MuJoCo 3.12.0 that testdata records. Reading has four steps: load
// the XML files (model.go, and urdf.go for a robot), expand the tree of bodies
// (tree.go), number them (assemble.go), and draw what is visible (draw.go).
//
// [Write] turns an edited scene back into one MJCF model.
package mjcf

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/refpath"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/rig"
)

// Sniff reports whether data is XML whose root is that of a model, or of part of one.
func Sniff(data []byte) bool { return strings.HasPrefix(rootTag(data), "mujoco") }

// SniffURDF reports whether data is XML whose root is that of a robot.
func SniffURDF(data []byte) bool { return strings.EqualFold(rootTag(data), "robot") }

func rootTag(data []byte) string {
	s := newScanner("", soup.Head(data))
	s.skipSpace()
	if strings.HasPrefix(s.rest, "<") && s.nextTag() {
		return s.name()
	}
	return ""
}

// Read reads MJCF or URDF. It returns a node for each body but the world, then for each drawn geom,
// site, tendon, flex and skin, then for each camera and light. The scene has Y up.
func Read(ctx context.Context, in scene.Input) (*scene.Scene, error) {
	m, err := load(in)
	if err != nil {
		return nil, err
	}
	read, err := m.read(ctx)
	if err != nil {
		return nil, err
	}
	return read.Scene, nil
}

// A Model is a scene, with all else that its files hold.
type Model struct {
	Scene *scene.Scene

	*expansion
	// itemOf has the index of each node's item. Those of the spanning items follow the others.
	itemOf []int
}

// Open is Read for a model that is to be written again.
func Open(ctx context.Context, in scene.Input) (*Model, error) {
	m, err := load(in)
	if err != nil {
		return nil, err
	}
	m.keepsAll = true
	return m.read(ctx)
}

func (m *model) read(ctx context.Context) (*Model, error) {
	in := m.input
	m.checkExpandedSize(&m.world, 0, map[*element]expandedSize{})
	x := m.expand(ctx)
	if m.err != nil {
		return nil, m.err
	}
	t := x.assemble(ctx)
	if m.err == nil && !m.isURDF {
		m.readMetadata().applyLabels(&t.Rig)
	}
	if m.err != nil {
		return nil, m.err
	}
	groups := in.Groups
	if groups == nil {
		groups = t.defaultGroups()
	}
	visible := t.visibleGeoms(groups)
	shapes, shapeItems := m.geomNodes(ctx, visible)
	if m.err == nil && !in.GeomsOnly && len(visible) > 0 {
		t.Background = m.background()
	}
	if m.err != nil {
		return nil, m.err
	}
	nodes := slices.Concat(t.bodyNodes(), shapes, t.cameraAndLightNodes())
	for i := range nodes {
		nodes[i].Index = i
	}
	itemOf := slices.Concat(t.bodyItems[1:], shapeItems)
	for _, each := range t.camerasAndLights {
		itemOf = append(itemOf, each.item)
	}
	return &Model{&scene.Scene{Name: m.name, Nodes: nodes, Rig: &t.Rig, Groups: groups, Warnings: m.listWarnings(in.Name)}, x, itemOf}, nil
}

func load(in scene.Input) (*model, error) {
	l := &loader{
		diagnostics: &diagnostics{warningByText: map[string]*countedWarning{}, seen: map[warningKey]bool{}},
		input:       in, models: map[string]*model{}, usage: usage{passes: map[meshPass]bool{}},
		packagePlaces: map[string]int{}, inertiaBoxes: map[*meshAsset]*inertiaBox{}, geometries: map[*meshAsset][]*geometry{},
	}
	root, err := l.parseXML(in.Name, in.Data)
	if err != nil {
		return nil, err
	}
	l.isURDF = strings.EqualFold(root.tag, "robot")
	if l.isURDF {
		root = l.translateURDF(root)
	}
	m := l.loadModel(root)
	return m, l.err
}

// bodyNodes gives body i the node i-1, so that the world's is the -1 of no parent.
func (t *kinematicTree) bodyNodes() (nodes []scene.Node) {
	for id := 1; id < len(t.Bodies); id++ {
		body := &t.Bodies[id]
		nodes = append(nodes, scene.Node{
			Name: cmp.Or(body.Name, "body_"+strconv.Itoa(id)), Parent: body.ParentID - 1,
			World: rig.YUp.Mul(body.Origin()), Member: &rig.Member{Body: id},
		})
	}
	return nodes
}

// References lists every file that MuJoCo would open for a model, drawn or not,
// once each and by path. It opens only included and attached XML, and through
// in.Open, which a model of one file never calls. The metadata is not listed;
// see MetadataName.
func References(in scene.Input) ([]Reference, error) {
	m, err := load(in)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.Clone(m.references) {
		if r.robot != nil {
			_, places := m.urdfPlaces(r.Path)
			for _, place := range places {
				m.references = append(m.references, Reference{Kind: r.Kind, Path: place, at: r.at})
			}
		}
	}
	compare := func(a, b Reference) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Fallback, b.Fallback))
	}
	slices.SortStableFunc(m.references, compare)
	return slices.CompactFunc(m.references, func(a, b Reference) bool { return compare(a, b) == 0 }), nil
}

// VisitAll calls visit, in place of in.Open, for every file that MuJoCo would open, drawn
// or not. It returns a message for each that is missing.
func VisitAll(in scene.Input, visit func(reference string) error) (missing []diag.Message) {
	m, err := load(in)
	if err != nil {
		return nil
	}
	m.input.Open = func(reference string) ([]byte, error) { return nil, visit(reference) }
	for _, r := range m.references {
		m.locate(&r)
		if _, _, err := m.open(r); err != nil && diag.From(err).Code == missingFile {
			missing = append(missing, m.notStored(r))
		}
	}
	return missing
}

// notStored is the message for a file that a world could do without, and MuJoCo cannot.
func (l *loader) notStored(r Reference) diag.Message {
	return r.Message(missingFile, "the %s file %q is missing, or was never stored with this world", r.Kind, refpath.Shown(r.Path)).
		WithFix("compile %s again with that file in place, which keeps your edits; give --root if it lies outside the model's folder", l.input.Name)
}

func quote(name string) string { return soup.Quote([]byte(name)) }

// diagnostics holds the warnings and the first error, so that reading need not check for one
// after each attribute.
type diagnostics struct {
	err           error
	warnings      []*countedWarning
	warningByText map[string]*countedWarning
	seen          map[warningKey]bool
}

// A countedWarning is the first warning with some text, and how many more elements have it.
type countedWarning struct {
	diag.Message
	more int
}

type warningKey struct {
	at   *element
	text string
}

func (r *diagnostics) fail(err error) {
	r.err = cmp.Or(r.err, err)
}

// warn counts each element once, however often it is replicated.
func (r *diagnostics) warn(at *element, code, fix, format string, args ...any) {
	m := at.message(code, format, args...).WithFix("%s", fix)
	if r.seen[warningKey{at, m.Text}] {
		return
	}
	r.seen[warningKey{at, m.Text}] = true
	if known := r.warningByText[m.Text]; known != nil {
		known.more++
		return
	}
	r.warningByText[m.Text] = &countedWarning{Message: m}
	r.warnings = append(r.warnings, r.warningByText[m.Text])
}

// warnUnsupported reports something that MuJoCo would draw, and that is left out.
func (r *diagnostics) warnUnsupported(at *element, what, fix string) {
	r.warn(at, "unsupported", fix, "left out %s, which cannot be imported", what)
}

// warnOfOldRecipe reports what is left out so that a recipe of the first release keeps its files and ids.
func (r *diagnostics) warnOfOldRecipe(at *element, what string) {
	r.warn(at, "unsupported", "compile the model's own file again", "left out %s, which the recipe does not have", what)
}

func (r *diagnostics) listWarnings(file string) (warnings []diag.Message) {
	const limit = 100
	for i, n := range r.warnings {
		if i == limit {
			return append(warnings, diag.New("more-warnings", file, "", "further warnings are not listed").WithFix("fix these to see them"))
		}
		warnings = append(warnings, n.Message)
		if n.more > 0 {
			warnings[i].Place += fmt.Sprintf(" and %d more", n.more)
		}
	}
	return warnings
}
