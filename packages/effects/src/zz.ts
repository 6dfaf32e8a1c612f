import { parse } from "unbash";
import { effectsOf } from "./testing.ts";
const S=Number(process.argv[2]);
for (const u of ["$(","$(')'","$(: ')' ","$(#)\n","$(\\)","${","${a:-","$((","((","(","{ ","{","{a,","[","[[ ","$[","<(","@(","\"$(","`","a[","a=(","<<a ","$(case a in a) ","if ","a|","! ","a&&","$(a)","'","a ","\"${a:-'}'", "rm a/","-a ","sed s/[/", "echo a>b;", "cd a;","mv a b;","x=$x.;","f(){ :;};"]) {
  const t=u.repeat(S/u.length); let s=performance.now(); if(!process.argv[3])parse(t); const p=performance.now()-s; s=performance.now(); effectsOf(t); const e=performance.now()-s;
  if(p>60||e>(process.argv[3]?500:150))console.log(JSON.stringify(u),p|0,e|0);
}
