import assert from "node:assert/strict";
import { htmlToText } from "../../lib/broker/html.ts";

const convert = (html) => htmlToText(html, "https://site.test/a/b");

Deno.test("HTML keeps its text, lines and links, and loses its markup and code", () => {
  const cases = [
    ["<!doctype html><TITLE>T</TITLE><p>a\n  b &amp; c&#33;<br/>d<p>e", "T\n\na b & c!\nd\n\ne"],
    ["a<script>if (1<2) '<p>'</script><!-- no --><svg/><svg><text>no</text></svg>b", "ab"],
    ["<ul><li>one<li></li><li><b>t</b>wo</ul>after", "* one\n* two\nafter"],
    ["<pre>a\n  b &lt; c</pre>d   e", "a\n  b < c\n\nd e"],
    ["<table><tr><th>a<th>b<tr><td>1<td><td>3</table>", "a | b\n1 | | 3"],
    [
      '<a href="c?x=1&amp;y=2">C</a> <a href="#top">D</a> <a href="javascript:x()">E</a>',
      "C [https://site.test/a/c?x=1&y=2] D E",
    ],
    ["cut <a href='/unfinished", "cut"],
  ];
  for (const [html, text] of cases) assert.equal(convert(html), text);
  assert.equal(convert('<a href="/x">x</a>'.repeat(80)).match(/\[/g).length, 50);
});
