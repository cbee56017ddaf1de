// Package rollout takes a release through its stages, with a child run for each region.
package rollout

import (
	"embed"
	"net/http"

	"github.com/jmoiron/sqlx"

	"github.com/satay-go/satay/examples/internal/example"
)

//go:embed tasks.json *.js
var files embed.FS

// Example is this folder's entry in the demo.
var Example = example.Example{Files: files, Setup: setup}

const schema = `CREATE TABLE IF NOT EXISTS stages (
	release TEXT NOT NULL,
	region  TEXT NOT NULL,
	stage   TEXT NOT NULL,
	PRIMARY KEY (release, region)
)`

type fleet struct{ db *sqlx.DB }

func setup(env *example.Env) error {
	f := fleet{env.DB}
	env.Mux.Handle("POST /demo/rollout/stage", example.Task(f.setStage))
	env.Mux.Handle("GET /demo/rollout/releases/{release}", example.JSON(f.stages))
	_, err := env.DB.Exec(schema)
	return err
}

func (f fleet) setStage(r *http.Request, in struct{ Release, Region, Stage string }) (string, error) {
	_, err := f.db.ExecContext(r.Context(),
		`INSERT OR REPLACE INTO stages (release, region, stage) VALUES (?, ?, ?)`, in.Release, in.Region, in.Stage)
	return in.Stage, err
}

func (f fleet) stages(r *http.Request) ([]string, error) {
	stages := []string{}
	err := f.db.SelectContext(r.Context(), &stages,
		`SELECT region || ': ' || stage FROM stages WHERE release = ? ORDER BY region`, r.PathValue("release"))
	return stages, err
}
