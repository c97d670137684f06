// Puts the common tour to the URL in the first argument with go-redis, and prints the replies.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := redis.NewClient(must(redis.ParseURL(os.Args[1])))
	replies := []any{must(client.Do(ctx, "QUOTA.CHECK", "go", "reads", 1).Result())}
	replies = append(replies, client.Get(ctx, "go").Err().Error())
	for _, pipeline := range []redis.Pipeliner{client.Pipeline(), client.TxPipeline()} {
		reply := pipeline.Do(ctx, "QUOTA.CHECK", "go", "background", true)
		must(pipeline.Exec(ctx))
		replies = append(replies, reply.Val())
	}
	must(os.Stdout.Write(must(json.Marshal(replies))))
}
