package gitops

import (
	"fmt"
	"strings"

	"github.com/tfgate/tfgate/module/internal/jsonvalue"
)

// The lock is a key under a lease, so that of a killed run goes by itself. Each call may be sent twice,
// when an answer is lost: the lease's id is ours, and the lock's value tells whether we are its holder.

// EtcdCall is one request to etcd's JSON gateway.
type EtcdCall struct {
	Path string `json:"path"`
	Body any    `json:"body"`
}

// EtcdClient is how the role reaches etcd.
type EtcdClient struct {
	Endpoints []string `json:"endpoints"`
	Timeout   int      `json:"timeout"`
	Retries   int      `json:"retries"`
	Delay     int      `json:"delay"`
	// Greeting finds an endpoint that works, and gets a token if there is a password.
	Greeting EtcdCall `json:"greeting"`
	TLS
}

type object = map[string]any

// etcdKey is bytes, which JSON encodes in base64 as the gateway wants.
func (r Run) etcdKey(kind string) []byte {
	return []byte(r.Deployment.Gitops.Etcd.Prefix + "tfgate/" + r.name() + "/" + kind)
}

// EtcdClient reads the password, if there is one.
func (r Run) EtcdClient() (EtcdClient, error) {
	etcd := r.Deployment.Gitops.Etcd
	client := EtcdClient{
		Endpoints: etcd.Endpoints, Timeout: wholeSeconds(etcd.Timeout), Retries: etcd.Retries, Delay: wholeSeconds(etcd.RetryInterval),
		Greeting: EtcdCall{"/v3/kv/range", object{"key": r.etcdKey("lock")}}, TLS: tlsOf(etcd.Auth),
	}
	user, err := readLogin(etcd.Auth)
	if user != nil {
		client.Greeting = EtcdCall{"/v3/auth/authenticate", user}
	}
	return client, err
}

func transaction(compare, then, otherwise []object) EtcdCall {
	return EtcdCall{"/v3/kv/txn", object{"compare": compare, "success": then, "failure": otherwise}}
}

// EtcdClaim returns the calls that take the lock if it is free, and read it and the record. A dry run only reads.
func (r Run) EtcdClaim(dryRun bool) []EtcdCall {
	lock, lease := r.etcdKey("lock"), fmt.Sprint(r.Started.UnixNano())
	read := []object{{"request_range": object{"key": lock}}, {"request_range": object{"key": r.etcdKey("record")}}}
	if dryRun {
		return []EtcdCall{transaction([]object{}, read, read)}
	}
	isFree := []object{{"key": lock, "target": "CREATE", "result": "EQUAL", "create_revision": 0}}
	take := []object{{"request_put": object{"key": lock, "value": []byte(r.ID), "lease": lease}}}
	return []EtcdCall{
		{"/v3/lease/grant", object{"ID": lease, "TTL": wholeSeconds(r.Deployment.Gitops.Etcd.LockTTL)}},
		transaction(isFree, append(take, read...), read),
	}
}

// EtcdRelease returns the call that stores the record, if there is one, and frees the lock, if it is ours.
func (r Run) EtcdRelease(record *Record) []EtcdCall {
	lock, store := r.etcdKey("lock"), []object{}
	if record != nil {
		store = append(store, object{"request_put": object{"key": r.etcdKey("record"), "value": record.encode()}})
	}
	isOurs := []object{{"key": lock, "target": "VALUE", "result": "EQUAL", "value": []byte(r.ID)}}
	return []EtcdCall{transaction(isOurs, append([]object{{"request_delete_range": object{"key": lock}}}, store...), store)}
}

// CheckEtcd returns the reason why etcd did not take the calls, if it did not.
func (r Run) CheckEtcd(answers []Answer) (Answer, error) {
	last, err := lastAnswer(answers)
	if err != nil {
		return last, fmt.Errorf("etcd at %s: %w", strings.Join(r.Deployment.Gitops.Etcd.Endpoints, ", "), err)
	}
	return last, nil
}

// ReadEtcdClaim reads the answers to EtcdClaim.
func (r Run) ReadEtcdClaim(answers []Answer, dryRun bool) (claim Claim, err error) {
	last, err := r.CheckEtcd(answers)
	if err != nil {
		return claim, fmt.Errorf("the run record cannot be read, so nothing was run: %w", err)
	}
	var answer struct {
		Responses []struct {
			Range struct{ Kvs []struct{ Key, Value []byte } } `json:"response_range"`
		}
	}
	unreadable := jsonvalue.Convert(last.JSON, &answer) != nil || len(answer.Responses) < 2
	values := map[string][]byte{}
	for _, response := range answer.Responses {
		for _, entry := range response.Range.Kvs {
			values[string(entry.Key)] = entry.Value
		}
	}
	lockKey, recordKey := string(r.etcdKey("lock")), string(r.etcdKey("record"))
	holder, locked := values[lockKey]
	if unreadable || !locked && !dryRun {
		return claim, fmt.Errorf("the run record cannot be read, so nothing was run: the server's answer is not etcd's")
	}
	if locked && string(holder) != r.ID {
		claim.Busy = fmt.Sprintf("the run of %s holds etcd's key %s", holder, lockKey)
	}
	if content, found := values[recordKey]; found {
		claim.Last, err = parseRecord(content, "etcd's key "+recordKey)
	}
	return claim, err
}
