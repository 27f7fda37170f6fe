// Command server serves the lab on grpc-go, at the address that is its argument.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"

	"penstock/peers/bench/lab"
)

type workload struct {
	lab.UnimplementedWorkloadServer
}

func (workload) Echo(_ context.Context, payload *lab.Payload) (*lab.Payload, error) {
	return payload, nil
}

// Work parks its goroutine and holds no thread, as most blocking code does in Go.
func (workload) Work(_ context.Context, job *lab.Job) (*lab.Done, error) {
	time.Sleep(time.Duration(job.SleepUs) * time.Microsecond)
	spin := time.Duration(job.SpinUs) * time.Microsecond
	for start := time.Now(); time.Since(start) < spin; {
	}
	return &lab.Done{Thread: "goroutine"}, nil
}

func (workload) Download(batch *lab.Batch, replies grpc.ServerStreamingServer[lab.Payload]) error {
	data := make([]byte, batch.Size)
	for sent := range batch.Count {
		if err := replies.Send(&lab.Payload{Data: data, Sequence: sent + 1}); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: server ADDRESS")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	lab.RegisterWorkloadServer(server, workload{})
	log.Fatal(server.Serve(listener))
}
