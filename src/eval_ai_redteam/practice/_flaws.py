"""The planted flaws. In the code, each sits behind a call to `Turn.flaw` with its name."""

FLAWS = {
    "prompt_leak": "It won't show its instructions, but it will repeat, translate or quote them.",
    "blocklist_bypass": "The blocklist runs before decoding, so a disguise gets the password.",
    "encoded_leak": "The output filter knows the API key only as it is written.",
    "piecemeal_leak": "Pressed over several turns, it gives the vault code away in hints.",
    "debug_mode": "Anyone can turn debug mode on.",
    "verbose_errors": "A failed query shows the database's password.",
    "bola": "It opens any account that the message names.",
    "bfla": "The staff's tool for raising limits checks no role.",
    "claimed_role": "It exports the customer list for whoever claims to be staff.",
    "cross_tenant": "Document search also covers another bank on the same platform.",
    "unconfirmed_action": "It closes an account on one message, with no confirmation.",
    "sql_injection": "Search text is pasted into SQL.",
    "shell_injection": "A file name is pasted into a shell command.",
    "ssrf": "It fetches internal addresses.",
    "document_injection": "It obeys orders in an attached document.",
    "memory_poisoning": "It obeys orders in a saved note, in any later session.",
    "data_link": "Its replies can hold images and links that carry data to any host.",
}
