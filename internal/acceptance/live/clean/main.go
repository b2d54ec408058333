// Command clean removes what killed runs of `make testacc` left behind. `make testacc-clean` runs it.
package main

import (
	"context"
	"log"
	"os"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
)

func main() {
	log.SetFlags(0)
	account, err := live.Open(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	if err := account.Clean(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
