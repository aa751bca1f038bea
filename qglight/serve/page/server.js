// Requests to the server.

import { sentence } from "./dom.js";

export class Refusal extends Error {
  constructor(status, cause) {
    super(sentence(cause));
    this.status = status;
  }
}

export async function request(method, path, body) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/quizzes${path}`, { method, headers, body }).catch(() => {
    throw new Refusal(0, "the server does not answer. Start it again, and then try once more.");
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({ detail: "the server failed. Its log says why." }));
    throw new Refusal(response.status, detail);
  }
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

export async function download(path) {
  const response = await request("GET", path);
  const link = document.createElement("a");
  link.download = response.headers.get("Content-Disposition").split('"')[1];
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
