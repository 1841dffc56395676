package subscribe

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const maxBatch = 20_000

// Consume gives handle each record of the topics at least once, in batches,
// and keeps its place in the group of that name. A new group starts at since.
// It returns the first error.
func (k Kafka) Consume(ctx context.Context, name string, topics []string, since time.Time, handle func([]*kgo.Record) error) error {
	client, err := k.member(name, kgo.ConsumeTopics(topics...),
		kgo.ConsumeStartOffset(kgo.NewOffset().AfterMilli(since.UnixMilli())), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollRecords(ctx, maxBatch)
		if err := fetchError(fetches); err != nil {
			return err
		}
		if err := commitStart(ctx, client, fetches); err != nil {
			return fmt.Errorf("commit the first offsets: %w", err)
		}
		if err := handle(withoutMarkers(fetches.Records())); err != nil {
			return err
		}
		if err := client.CommitUncommittedOffsets(ctx); err != nil {
			return fmt.Errorf("commit offsets: %w", err)
		}
	}
}

// commitStart pins a partition's first record before it is handled. Otherwise a
// group whose first batch never succeeds would restart at a later time.
func commitStart(ctx context.Context, client *kgo.Client, fetches kgo.Fetches) error {
	committed := client.CommittedOffsets()
	var before []*kgo.Record
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 && committed[p.Topic][p.Partition].Offset <= 0 {
			before = append(before, &kgo.Record{Topic: p.Topic, Partition: p.Partition, LeaderEpoch: -1, Offset: p.Records[0].Offset - 1})
		}
	})
	return client.CommitRecords(ctx, before...)
}
