package main

import (
	"errors"
	"os/exec"

	client "github.com/redis/go-redis/v9"
)

// Each message has two keys, its id's marker and its run's stream, and two arguments.
var appendScript = client.NewScript(`
	local added = 0
	for i = 1, #KEYS, 2 do
		if redis.call('SET', KEYS[i], 1, 'NX') then
			redis.call('XADD', KEYS[i + 1], '*', 'id', ARGV[i], 'payload', ARGV[i + 1])
			added = added + 1
		end
	end
	return added`)

// redis appends by a script that marks the id and adds to a stream, and syncs before each reply.
type redis struct {
	*process
	connection *client.Client
}

func startRedis() *redis {
	address := freeAddress()
	command := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", portOf(address), "--dir", scratch(),
		"--appendonly", "yes", "--appendfsync", "always", "--save", "",
		// A rewrite forks and runs on through the next system's turn.
		"--auto-aof-rewrite-percentage", "0")
	server := start(command, listening(address))
	return &redis{server, client.NewClient(&client.Options{Addr: address, PoolSize: busyInFlight})}
}

func (*redis) name() string { return "Redis" }

func (*redis) tidy() {}

func (r *redis) append(m message) error { return r.appendBatch([]message{m}) }

func (r *redis) appendBatch(batch []message) error {
	var keys []string
	var arguments []any
	for _, m := range batch {
		keys, arguments = append(keys, "seen:"+m.run+":"+m.id, "inbox:"+m.run), append(arguments, m.id, payload)
	}
	added, err := appendScript.Run(ctx, r.connection, keys, arguments...).Int()
	if err == nil && added != len(batch) {
		return errors.New("a new message was not written to Redis")
	}
	return err
}
