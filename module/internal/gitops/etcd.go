package gitops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tfgate/tfgate/module/internal/deployment"
)

// etcdStore speaks to etcd's JSON gateway. The lock is a key under a lease, so that of a killed run goes by itself.
// Each call may be sent twice, when an answer is lost: the lease's id is ours, and the lock's value tells whether we hold it.
type etcdStore struct {
	run
	etcd   *deployment.Etcd
	client *client
}

type object = map[string]any

// key is bytes, which JSON encodes in base64 as the gateway wants.
func (s etcdStore) key(kind string) []byte {
	return []byte(s.etcd.Prefix + "tfgate/" + s.name() + "/" + kind)
}

func transaction(compare, then, otherwise []object) object {
	return object{"compare": compare, "success": then, "failure": otherwise}
}

func (s etcdStore) reads() []object {
	return []object{{"request_range": object{"key": s.key("lock")}}, {"request_range": object{"key": s.key("record")}}}
}

func (s etcdStore) peek(ctx context.Context) (claim, error) {
	return s.readClaim(s.call(ctx, "kv/txn", transaction([]object{}, s.reads(), s.reads())))
}

func (s etcdStore) claim(ctx context.Context) (claim, error) {
	lease := fmt.Sprint(s.started.UnixNano())
	_, err := s.call(ctx, "lease/grant", object{"ID": lease, "TTL": int(math.Ceil(s.etcd.LockTTL.Seconds()))})
	if err != nil && !strings.Contains(err.Error(), "lease already exists") {
		return s.readClaim(nil, err)
	}
	isFree := []object{{"key": s.key("lock"), "target": "CREATE", "result": "EQUAL", "create_revision": 0}}
	take := []object{{"request_put": object{"key": s.key("lock"), "value": []byte(s.id), "lease": lease}}}
	return s.readClaim(s.call(ctx, "kv/txn", transaction(isFree, append(take, s.reads()...), s.reads())))
}

func (s etcdStore) readClaim(encoded []byte, err error) (claim, error) {
	var answer struct {
		Responses []struct {
			Range struct{ Kvs []struct{ Key, Value []byte } } `json:"response_range"`
		}
	}
	if err == nil && (json.Unmarshal(encoded, &answer) != nil || len(answer.Responses) < 2) {
		err = errors.New("the server's answer is not etcd's")
	}
	if err != nil {
		return claim{}, fmt.Errorf("the run record cannot be read, so nothing was run: %w", err)
	}
	var read claim
	for _, response := range answer.Responses {
		for _, entry := range response.Range.Kvs {
			if string(entry.Key) == string(s.key("record")) {
				read.last, err = parseRecord(entry.Value, "etcd's key "+string(entry.Key))
			} else if string(entry.Value) != s.id {
				read.busy = fmt.Sprintf("the run of %s holds etcd's key %s", entry.Value, entry.Key)
			}
		}
	}
	return read, err
}

func (s etcdStore) release(ctx context.Context, record *Record) error {
	store := []object{}
	if record != nil {
		store = append(store, object{"request_put": object{"key": s.key("record"), "value": record.encode()}})
	}
	isOurs := []object{{"key": s.key("lock"), "target": "VALUE", "result": "EQUAL", "value": []byte(s.id)}}
	free := object{"request_delete_range": object{"key": s.key("lock")}}
	_, err := s.call(ctx, "kv/txn", transaction(isOurs, append([]object{free}, store...), store))
	return err
}

// call tries each endpoint, and then all of them again, as often as the settings say.
func (s etcdStore) call(ctx context.Context, path string, body any) (answer []byte, err error) {
	var refusal error
	for attempt := 0; attempt <= s.etcd.Retries && ctx.Err() == nil; attempt++ {
		if attempt > 0 {
			sleep(ctx, s.etcd.RetryInterval)
		}
		for _, endpoint := range s.etcd.Endpoints {
			answer, err = s.callAt(ctx, endpoint, path, body)
			if err == nil {
				return answer, nil
			}
			// What etcd itself says is worth more than another endpoint's silence.
			if message := gjson.GetBytes(answer, "message").String(); message != "" {
				refusal = errors.New(message)
			}
		}
	}
	if refusal != nil {
		err = refusal
	}
	return nil, fmt.Errorf("etcd at %s: %w", strings.Join(s.etcd.Endpoints, ", "), errors.Join(err, context.Cause(ctx)))
}

// callAt logs in each time, since a token does not last as long as a run.
func (s etcdStore) callAt(ctx context.Context, endpoint, path string, body any) ([]byte, error) {
	var token string
	post := func(path string, body any) ([]byte, error) {
		encoded, _ := json.Marshal(body) // plain data always encodes
		return s.client.send(ctx, http.MethodPost, endpoint+"/v3/"+path, encoded, func(request *http.Request) {
			request.Header.Set("Content-Type", "application/json")
			if token != "" {
				request.Header.Set("Authorization", token)
			}
		})
	}
	if s.client.login != nil {
		answer, err := post("auth/authenticate", s.client.login)
		if err != nil {
			return answer, err
		}
		token = gjson.GetBytes(answer, "token").String()
	}
	return post(path, body)
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}
