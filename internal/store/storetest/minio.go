package storetest

import (
	"io"
	"log"
	"net"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"symbolserver/internal/testenv"
)

// MinIO starts a real MinIO behind a proxy that counts and breaks requests. The
// test skips if it is not installed.
func MinIO(t testing.TB) *S3 {
	t.Helper()
	program := testenv.Program(t, "minio")
	target := &url.URL{Scheme: "http", Host: freeAddress(t)}
	home := t.TempDir()
	minio := exec.Command(program, "server", "--quiet", "--address", target.Host, "--certs-dir", t.TempDir(), t.TempDir())
	minio.Env = []string{
		"HOME=" + home, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	if err := minio.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = minio.Process.Kill()
		_ = minio.Wait()
	})
	createBucket(t, target.String())

	proxy := httputil.NewSingleHostReverseProxy(target) // which keeps the Host header that was signed
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return serve(t, proxy)
}

// Best returns MinIO where it is installed or required, and the fake elsewhere.
func Best(t testing.TB) *S3 {
	t.Helper()
	if _, err := exec.LookPath("minio"); err != nil && os.Getenv("SYMBOLSERVER_TEST_REQUIRE") == "" {
		return FakeS3(t)
	}
	return MinIO(t)
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// createBucket waits for the server to come up.
func createBucket(t testing.TB, endpoint string) {
	t.Helper()
	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: &endpoint, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("MinIO did not start: %v", err)
		}
	}
}
