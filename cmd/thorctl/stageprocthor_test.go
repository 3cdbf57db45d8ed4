package main

import (
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/thor-world/thorctl/internal/procthor/procthortest"
)

// houses DIR COUNT writes the archives of generated houses.
func packHouses(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(procthortest.Generate(procthortest.Options{Houses: count}).Pack(ts.MkAbs(args[0])))
}
