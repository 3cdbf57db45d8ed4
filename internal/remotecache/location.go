package remotecache

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/thor-world/thorctl/provenance"
)

// Location is a folder of a bucket.
type Location struct{ bucket, prefix string }

// ParseLocation reads s3://bucket or s3://bucket/prefix. Its error does not
// repeat the text, which may hold a password.
func ParseLocation(text string) (Location, error) {
	rest, ok := strings.CutPrefix(text, "s3://")
	if !ok {
		return Location{}, errors.New("must look like s3://bucket/prefix; a server other than Amazon's goes in $AWS_ENDPOINT_URL")
	}
	bucket, prefix, _ := strings.Cut(rest, "/")
	if strings.ContainsAny(bucket, ":@") || s3utils.CheckValidBucketName(bucket) != nil {
		return Location{}, errors.New("must have a bucket's name after s3://; the server goes in $AWS_ENDPOINT_URL")
	}
	if slices.Contains(strings.Split(prefix, "/"), "..") || strings.Contains(prefix, "?") {
		return Location{}, errors.New("must have no .. or ? in its prefix")
	}
	return Location{bucket, path.Clean("/" + prefix)[1:]}, nil
}

func (l Location) String() string { return "s3://" + path.Join(l.bucket, l.prefix) }

// object names an entry as a cache's folder does, so one can be copied to the other.
func (l Location) object(id provenance.ID) string {
	name := id.String()
	return path.Join(l.prefix, name[:2], name)
}
