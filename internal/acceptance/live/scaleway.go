package live

import (
	"fmt"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/scw"
)

// The SDK insists on a well-formed access key, although the API authenticates by the secret key alone.
const placeholderAccessKey = "SCW00000000000000000"

// ScalewayClient returns a client of the bare SDK.
func (a *Account) ScalewayClient() (*scw.Client, error) {
	options := []scw.ClientOption{
		scw.WithAuth(placeholderAccessKey, a.Get(ScalewaySecret)),
		scw.WithDefaultZone(scw.Zone(a.Get(ScalewayZone))),
		scw.WithHTTPClient(newHTTPClient()),
	}
	if a.Get(ScalewayURL) != "" {
		options = append(options, scw.WithAPIURL(strings.TrimRight(a.Get(ScalewayURL), "/")))
	}
	client, err := scw.NewClient(options...)
	if err != nil {
		// The SDK's error is left out because it quotes the secret key.
		return nil, fmt.Errorf("%s, %s or %s is malformed", ScalewaySecret, ScalewayZone, ScalewayURL)
	}
	return client, nil
}

// after returns what follows the prefix in the first of the texts that starts with it, or "".
func after(prefix string, texts ...string) string {
	for _, text := range texts {
		if strings.HasPrefix(text, prefix) {
			return text[len(prefix):]
		}
	}
	return ""
}
