package golden

import (
	"bytes"

	"github.com/thor-world/thorctl/internal/procthor/procthortest"
)

// The flat is one concave room. It has no texture, since the WebP encoder is slow to start and has a case of its own.
const (
	flatXML = `<mujoco>
  <asset><mesh name="ring" file="../../objects/thor/Common Objects/Ring/Prefabs/Ring_1/ring.obj" scale="0.3 0.3 0.3"/></asset>
  <worldbody>
    <geom type="box" pos="1.6 1.5 -0.1" size="1.6 1.5 0.1"/>
    <geom type="box" pos="0.1 1.5 1" size="0.1 1.5 1" euler="0 0 7"/>
    <body name="door" pos="1.1 1.3 1.1" euler="20 30 40"><joint range="0 90"/><geom type="mesh" mesh="ring"/></body>
  </worldbody>
</mujoco>`
	flatPlan = `{"rooms": [{"id": "room|1", "roomType": "LivingRoom", "floorPolygon": [
    {"x": 0, "z": 0}, {"x": 3.2, "z": 0.1}, {"x": 3.1, "z": 1.7}, {"x": 1.8, "z": 1.8}, {"x": 1.7, "z": 3}, {"x": 0.1, "z": 2.9}]}],
  "objects": [{"id": "door|1|2", "position": {"x": 1.1, "y": 1.1, "z": 1.3}}]}`
)

func archiveOf(members ...procthortest.Member) ([]byte, error) {
	var packed bytes.Buffer
	err := procthortest.Encode(&packed, members)
	return packed.Bytes(), err
}

func flatArchive() ([]byte, error) {
	return archiveOf(procthortest.File("test_0.xml", []byte(flatXML)), procthortest.File("test_0.json", []byte(flatPlan)),
		procthortest.File("test_0_metadata.json", []byte(houseMetadata)))
}

func prefabArchive() ([]byte, error) {
	return archiveOf(procthortest.File("Common Objects/Ring/Prefabs/Ring_1/ring.obj", ringOBJ()))
}
