package codecs_test

import (
	"fmt"
	"log"

	"github.com/watershed/watershed/codecs"
)

func ExampleDecodeChange() {
	value := []byte(`{"seq": 7, "op": "added", "edge": {"type": "CONSUMES", "source": "kafka://prod/raw", "target": "group://prod/alarms"}}`)
	change, err := codecs.DecodeChange(value)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(change.Seq, change.Op, change.Key())
	// Output: 7 added CONSUMES "kafka://prod/raw" "group://prod/alarms" ""
}
