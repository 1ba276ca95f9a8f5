package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// postgres appends by INSERT … ON CONFLICT DO NOTHING, with a connection for each call in flight.
type postgres struct {
	*process
	url  string
	pool *pgxpool.Pool
}

// postgresCommand runs one of Debian's PostgreSQL programs, which refuse to run as root.
func postgresCommand(folder, program string, arguments ...string) *exec.Cmd {
	if found := must(filepath.Glob("/usr/lib/postgresql/*/bin/" + program)); len(found) > 0 {
		program = found[len(found)-1]
	}
	command := exec.Command(program, append([]string{"-D", folder}, arguments...)...)
	command.Dir = folder
	if os.Geteuid() == 0 {
		owner := must(user.Lookup("postgres"))
		uid, gid := must(strconv.Atoi(owner.Uid)), must(strconv.Atoi(owner.Gid))
		check(os.Chown(folder, uid, gid))
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	return command
}

func startPostgres() *postgres {
	folder, address := scratch(), freeAddress()
	if output, err := postgresCommand(folder, "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C").CombinedOutput(); err != nil {
		fail(fmt.Errorf("initdb: %w\n%s", err, output))
	}
	url := "postgres://postgres@" + address + "/postgres"
	pool := must(pgxpool.New(ctx, fmt.Sprintf("%s?sslmode=disable&pool_max_conns=%d", url, busyInFlight)))
	command := postgresCommand(folder, "postgres", "-h", "127.0.0.1", "-p", portOf(address), "-k", folder)
	server := start(command, func() error { return pool.Ping(ctx) })
	must(pool.Exec(ctx, `CREATE TABLE inbox (
		seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, run text, id text, payload text, UNIQUE (run, id))`))
	return &postgres{server, url, pool}
}

func (*postgres) name() string { return "PostgreSQL" }

func (*postgres) tidy() {}

func (p *postgres) append(m message) error {
	return inserted(1)(p.pool.Exec(ctx,
		"INSERT INTO inbox (run, id, payload) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", m.run, m.id, payload))
}

func (p *postgres) appendBatch(batch []message) error {
	var runs, ids, payloads []string
	for _, m := range batch {
		runs, ids, payloads = append(runs, m.run), append(ids, m.id), append(payloads, payload)
	}
	return inserted(len(batch))(p.pool.Exec(ctx, `INSERT INTO inbox (run, id, payload)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ON CONFLICT DO NOTHING`, runs, ids, payloads))
}

func inserted(rows int) func(pgconn.CommandTag, error) error {
	return func(tag pgconn.CommandTag, err error) error {
		if err == nil && tag.RowsAffected() != int64(rows) {
			return errors.New("PostgreSQL did not write a new row")
		}
		return err
	}
}
