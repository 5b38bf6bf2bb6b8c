// Packs files as a POSIX tar. The result refers to the files, so their size costs no memory.

/** @typedef {{path: string, file: File}} Member */

const blockSize = 512;
const encoder = new TextEncoder();

/** @param {Member[]} members */
export function tar(members) {
  /** @type {BlobPart[]} */
  const parts = [];
  for (const { path, file } of members) {
    // An extended header takes any path and any size, where the plain one stops at 100 bytes and 8 GiB.
    const records = encoder.encode(record("path", path) + record("size", String(file.size)));
    parts.push(header("x", records.length), records, padding(records.length), header("0", 0), file, padding(file.size));
  }
  return new Blob([...parts, new Uint8Array(2 * blockSize)]);
}

/** @param {number} size */
const padding = (size) => new Uint8Array((blockSize - (size % blockSize)) % blockSize);

/**
 * A record starts with its length in bytes, which counts its own digits.
 * @param {string} key
 * @param {string} value
 */
function record(key, value) {
  const rest = ` ${key}=${value}\n`;
  const restLength = encoder.encode(rest).length;
  let length = restLength;
  while (length < restLength + String(length).length) length++;
  return length + rest;
}

/**
 * @param {"x" | "0"} type extended, or a plain file
 * @param {number} size
 */
function header(type, size) {
  const block = new Uint8Array(blockSize);
  const at = { name: 0, mode: 100, size: 124, checksum: 148, type: 156, magic: 257 };
  const put = (/** @type {number} */ offset, /** @type {string} */ text) => block.set(encoder.encode(text), offset);
  put(at.name, "file");
  put(at.mode, "0000644");
  put(at.size, size.toString(8).padStart(11, "0"));
  put(at.checksum, " ".repeat(8));
  put(at.type, type);
  put(at.magic, "ustar\x0000");
  put(at.checksum, block.reduce((sum, byte) => sum + byte, 0).toString(8).padStart(6, "0") + "\0");
  return block;
}
