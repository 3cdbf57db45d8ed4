package provenance

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/thor-world/thorctl/internal/base/jsondoc"
)

// File is an input or an output. Its name holds no folder of the machine.
type File struct {
	Name    string  `json:"name"`
	Digests Digests `json:"digest"`
}

// Statement says how files were made. In JSON it is an in-toto Statement v1
// with a SLSA Provenance v1 predicate. It holds no time and no host, so the
// same build gives the same statement anywhere.
type Statement struct {
	Command  string          // such as "compile"
	Revision int             // of the algorithms
	Options  json.RawMessage // an object of everything else that shaped the outputs
	Inputs   []File
	Outputs  []File // at least one
}

const (
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "https://slsa.dev/provenance/v1"
	builderID     = "https://github.com/thor-world/thorctl"
	buildTypes    = builderID + "/buildtypes/v1/"
)

type inToto struct {
	Type          string `json:"_type"`
	Subject       []File `json:"subject"`
	PredicateType string `json:"predicateType"`
	Predicate     struct {
		BuildDefinition struct {
			BuildType          string          `json:"buildType"`
			ExternalParameters json.RawMessage `json:"externalParameters"`
			InternalParameters struct {
				Revision int `json:"revision"`
			} `json:"internalParameters"`
			ResolvedDependencies []File `json:"resolvedDependencies,omitempty"`
		} `json:"buildDefinition"`
		RunDetails struct {
			Builder struct {
				ID string `json:"id"`
			} `json:"builder"`
		} `json:"runDetails"`
	} `json:"predicate"`
}

// MarshalJSON returns the in-toto statement.
func (s Statement) MarshalJSON() ([]byte, error) { return json.Marshal(s.inToto()) }

func (s Statement) inToto() inToto {
	out := inToto{Type: statementType, Subject: s.Outputs, PredicateType: predicateType}
	out.Predicate.RunDetails.Builder.ID = builderID
	build := &out.Predicate.BuildDefinition
	build.BuildType = buildTypes + s.Command
	build.InternalParameters.Revision = s.Revision
	build.ResolvedDependencies = s.Inputs
	build.ExternalParameters = s.Options
	if len(s.Options) == 0 {
		build.ExternalParameters = json.RawMessage("{}")
	}
	return out
}

var statementFile = jsondoc.Kind{Code: "bad-provenance", Fix: "copy it again, or make the file again"}

// UnmarshalJSON reads what MarshalJSON wrote. It refuses other tools' statements,
// and those of a later format.
func (s *Statement) UnmarshalJSON(text []byte) error {
	doc, err := statementFile.Open("", text)
	if err != nil {
		return err
	}
	const buildTypeAt = "predicate.buildDefinition.buildType"
	var in inToto
	if err := cmp.Or(
		doc.RejectNewer("_type", statementType),
		doc.RejectNewer("predicateType", predicateType),
		doc.RejectNewer(buildTypeAt, buildTypes),
		doc.Decode(&in),
	); err != nil {
		return err
	}
	if in.Type != statementType || in.PredicateType != predicateType || len(in.Subject) == 0 {
		return doc.ErrorAt("", "is not an in-toto v1 statement of SLSA v1 provenance")
	}
	build := in.Predicate.BuildDefinition
	command, ours := strings.CutPrefix(build.BuildType, buildTypes)
	if !ours {
		return doc.ErrorAt(buildTypeAt, "%.80q is not one of thorctl's", build.BuildType)
	}
	*s = Statement{command, build.InternalParameters.Revision, build.ExternalParameters, build.ResolvedDependencies, in.Subject}
	return nil
}
