// The functions that wit/world.wit exports, in camelCase.

export function wordCount(text) {
  const words = text.match(/\S+/g);
  if (!words) {
    // A thrown string becomes the result's error. A thrown Error is a crash.
    throw "the text has no words";
  }
  return words.length;
}
