package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/watershed/watershed/internal/restclient"
)

// message is what Slack's incoming webhooks take, and Mattermost's and others'.
type message struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

// client reads the URL anew, so that a rotated secret takes effect. Its errors
// never quote it.
func (r Route) client() (*restclient.Client, error) {
	address, err := r.URL.Reveal()
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, errors.New("url: not of the form https://host/path")
	}
	client, err := restclient.New(restclient.Config{URL: address, TLS: r.TLS})
	if err != nil {
		return nil, err
	}
	parsed.User = nil
	client.Base = parsed.String() // a final slash is part of it
	// A redirect would turn the POST into a GET, whose success would lose the message.
	client.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client, nil
}

func (r Route) post(ctx context.Context, text string) error {
	client, err := r.client()
	if err != nil {
		return err
	}
	body, err := json.Marshal(message{Text: text})
	if err != nil {
		return err
	}
	_, err = client.Do(ctx, http.MethodPost, "", body)
	if status := restclient.Status(err); status != 0 {
		// An error page may repeat the URL.
		return fmt.Errorf("the webhook answered %d %s", status, http.StatusText(status))
	}
	return err
}
