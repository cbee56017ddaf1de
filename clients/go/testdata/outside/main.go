// This program stands for a user's: it is built in a module of its own.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	satay "github.com/satay-go/satay/clients/go"
)

func main() {
	ctx := context.Background()
	client := must(satay.New(os.Getenv("SATAY_URL"), os.Getenv("SATAY_TOKEN")))

	run := must(client.Start(ctx, satay.StartRunRequest{
		Workflow: "pair", Input: json.RawMessage("9007199254740993"), IdempotencyKey: new("order-1"),
	}))
	for event, err := range client.Follow(ctx, run.RunID, 0) {
		if must(event, err).Type == satay.EventTypeTaskCompleted {
			fmt.Printf("%s gave %s\n", *event.Payload.TaskName, event.Payload.OutputRef)
		}
	}
	fmt.Printf("run: %s\n", must(client.Result(ctx, run.RunID)).Result)

	fork := must(client.Fork(ctx, run.RunID, satay.ForkRunRequest{
		BeforeTask: new("second"), WorkflowInput: json.RawMessage("18446744073709551617"),
	}, "fork-1"))
	fmt.Printf("fork: %s\n", must(client.Result(ctx, fork.RunID)).Result)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
