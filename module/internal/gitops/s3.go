package gitops

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/tfgate/tfgate/module/internal/deployment"
	"github.com/tfgate/tfgate/module/internal/document"
)

// s3Store keeps the record in a bucket. Its lock is that of the file store, so it holds on one machine only.
type s3Store struct {
	local  fileStore
	s3     *deployment.S3
	url    string
	keys   aws.Credentials
	client *client
}

func newS3Store(s3 *deployment.S3, name string, local fileStore) (store, error) {
	keys, err := document.ReadEntries(s3.KeyFile, "access_key", "secret_key")
	if err != nil {
		return nil, fmt.Errorf("key_auth: %w", err)
	}
	// AWS answers for a bucket only at the endpoint of its region.
	endpoint := strings.Replace(s3.URL, "//s3.amazonaws.com", "//s3."+s3.Region+".amazonaws.com", 1)
	address, err := url.JoinPath(endpoint, s3.Bucket, s3.Path, "tfgate", name+".run.json")
	if err != nil {
		return nil, err
	}
	s := s3Store{
		local: local,
		s3:    s3,
		url:   address,
		keys:  aws.Credentials{AccessKeyID: keys[0], SecretAccessKey: keys[1]},
	}
	s.client, err = newClient(deployment.Auth{CACert: s3.CACert}, s3.Timeout)
	return s, err
}

func (s s3Store) peek(ctx context.Context) (claim, error) {
	content, err := s.send(ctx, http.MethodGet, nil)
	if err != nil && strings.Contains(string(content), "<Code>NoSuchKey</Code>") {
		return claim{}, nil
	}
	if err != nil {
		return claim{}, fmt.Errorf(
			"the run record in the bucket %s cannot be read, so nothing was run: %w",
			s.s3.Bucket,
			err,
		)
	}
	last, err := parseRecord(content, "the bucket "+s.s3.Bucket)
	return claim{last: last}, err
}

func (s s3Store) claim(ctx context.Context) (claim, error) {
	if busy, err := s.local.take(); busy != "" || err != nil {
		return claim{busy: busy}, err
	}
	return s.peek(ctx)
}

func (s s3Store) release(ctx context.Context, record *Record) error {
	var err error
	if record != nil {
		_, err = s.send(ctx, http.MethodPut, record.encode())
	}
	return errors.Join(err, s.local.release(ctx, nil))
}

func (s s3Store) send(ctx context.Context, method string, body []byte) ([]byte, error) {
	sum := fmt.Sprintf("%x", sha256.Sum256(body))
	signer := v4.NewSigner(func(options *v4.SignerOptions) { options.DisableURIPathEscaping = true })
	return s.client.send(ctx, method, s.url, body, func(request *http.Request) {
		request.Header.Set("X-Amz-Content-Sha256", sum)
		_ = signer.SignHTTP(
			ctx,
			s.keys,
			request,
			sum,
			"s3",
			s.s3.Region,
			time.Now(),
		) // the server refuses an unsigned one
	})
}
