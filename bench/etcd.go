package main

import (
	"context"
	"errors"
	"os/exec"
	"path"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
)

// etcd appends by put-if-absent, under a key per run and message.
type etcd struct {
	*process
	connection *grpc.ClientConn
	kv         pb.KVClient
}

func startEtcd() *etcd {
	address, peer := freeAddress(), "http://"+freeAddress()
	command := exec.Command("etcd", "--data-dir", scratch(),
		"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	server := start(command, listening(address))
	connection := dial(address)
	kv := pb.NewKVClient(connection)
	must(kv.Range(ctx, &pb.RangeRequest{Key: []byte("ready")}, grpc.WaitForReady(true)))
	return &etcd{server, connection, kv}
}

func (*etcd) name() string { return "etcd" }

func (*etcd) tidy() {}

func (e *etcd) append(m message) error { return e.appendBatch([]message{m}) }

func (e *etcd) appendBatch(batch []message) error {
	request := &pb.TxnRequest{}
	for _, m := range batch {
		key := []byte(m.run + "/" + m.id)
		isAbsent := &pb.Compare{Key: key, Target: pb.Compare_CREATE, TargetUnion: &pb.Compare_CreateRevision{}}
		put := &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: []byte(payload)}}
		request.Compare = append(request.Compare, isAbsent)
		request.Success = append(request.Success, &pb.RequestOp{Request: put})
	}
	response, err := e.kv.Txn(ctx, request)
	if err == nil && !response.Succeeded {
		return errors.New("etcd did not write a new key")
	}
	return err
}

func (e *etcd) watch(until context.Context, run string, seen func(id string)) {
	stream := must(pb.NewWatchClient(e.connection).Watch(until))
	prefix := &pb.WatchCreateRequest{Key: []byte(run + "/"), RangeEnd: []byte(run + "0")}
	check(stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: prefix}}))
	must(stream.Recv())
	go func() {
		for response, err := stream.Recv(); err == nil; response, err = stream.Recv() {
			for _, event := range response.Events {
				seen(path.Base(string(event.Kv.Key)))
			}
		}
	}()
}
